"""`glitchwatch evaluate`: measure models on a corpus or on folders of pictures."""

import contextlib
import sys
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from glitchwatch.cli.options import DEFAULT_OUT, Json, ProfileOption
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable

if TYPE_CHECKING:
    from glitchwatch.train.evaluation.plan import Settings
    from glitchwatch.train.evaluation.results import Results

_DEFAULT_OUT = DEFAULT_OUT / "evaluation"
_GO_WITH_CALIBRATE = {"corpus", "model", "split", "profile", "calibrate", "out", "json"}


class Split(StrEnum):
    TEST = "test"
    VALIDATION = "validation"
    TRAIN = "train"


class Preset(StrEnum):
    PAPER = "paper"
    WIDE = "wide"


def evaluate(
    context: typer.Context,
    corpus: Annotated[
        Path | None,
        typer.Argument(metavar="[CORPUS]", help="A folder made by `glitchwatch corpus`."),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME_OR_FILE",
            help="default, next, paper, or an .onnx file. Repeat it to compare.",
        ),
    ] = None,
    split: Annotated[
        list[Split] | None, typer.Option(help="Which games; test unless given. May be repeated.")
    ] = None,
    preset: Annotated[
        Preset, typer.Option(help="Paint the paper's ten kinds, or all kinds over wider ranges.")
    ] = Preset.PAPER,
    per_kind: Annotated[
        int, typer.Option(min=0, metavar="N", help="Painted frames of each kind, for each split.")
    ] = 60,
    max_clean: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="At most N clean stills for each split.")
    ] = None,
    max_faults: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="At most N renderer faults for each split."),
    ] = None,
    height: Annotated[
        int | None,
        typer.Option(min=144, max=4320, metavar="ROWS", help="Rescale to 720, 1080, 2160... rows."),
    ] = None,
    crf: Annotated[
        int | None,
        typer.Option(min=0, max=51, metavar="N", help="Pass every frame through H.264 at CRF N."),
    ] = None,
    clean: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="A folder of clean pictures. May be repeated."),
    ] = None,
    glitched: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="A folder of glitched pictures. May be repeated."),
    ] = None,
    profile: ProfileOption = None,
    calibrate: Annotated[
        bool, typer.Option("--calibrate", help="Calibrate on part of each game, test on the rest.")
    ] = False,
    seed: Annotated[int, typer.Option(metavar="N", help="Chooses the stills and glitches.")] = 0,
    jobs: Annotated[int, typer.Option(min=1, max=60, metavar="N", help="Processes to use.")] = 1,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where the figures, plots and sheets go.")
    ] = _DEFAULT_OUT,
    json: Json = False,
) -> None:
    """Measure models: recall and false alarms by kind and game, with plots and worst mistakes."""
    from glitchwatch.train.corpus.manifest import load_corpus
    from glitchwatch.train.evaluation import plan, run
    from glitchwatch.train.evaluation.progress import Progress

    if not (corpus or clean or glitched):
        raise GlitchwatchError(
            "There is nothing to evaluate on. Give a corpus, or folders with --clean or --glitched."
        )
    splits = tuple(dict.fromkeys(each.value for each in split or [Split.TEST]))
    settings = plan.Settings(
        splits,
        preset.value,
        per_kind,
        max_clean,
        max_faults,
        height,
        crf,
        seed,
        str(profile) if profile else None,
    )
    if calibrate:
        _refuse_other_flags(context)
        assert corpus
        _evaluate_calibrated(corpus, model or ["default"], settings, out, json)
        return
    if profile:
        _note_caveats(model or ["default"], profile)
    tasks = plan.plan_corpus(load_corpus(corpus), settings) if corpus else []
    tasks += plan.plan_folders(clean or [], glitched or [])
    run.check_writable(out)
    with contextlib.closing(Progress(sum(len(task.frames) for task in tasks))) as progress:
        results, sheets = run.measure(tasks, model or ["default"], settings, jobs, progress.advance)
    try:
        run.save(results, sheets, out)
    finally:  # neither a full disk nor a closed pipe may cost both copies of the figures
        _show(results, json)
    if not run.save_plots(results, out):
        _note("The plots need matplotlib: install it, or glitchwatch's `train` extra.")
    _note(f"Saved in {out}")
    _own_up(results)


def _refuse_other_flags(context: typer.Context) -> None:
    for name in sorted(context.params.keys() - _GO_WITH_CALIBRATE):
        source = context.get_parameter_source(name)
        if source and source.name != "DEFAULT":
            raise GlitchwatchError(
                f"--{name.replace('_', '-')} cannot go with --calibrate, which takes all of a "
                "corpus's stills and faults as they are. Leave one out."
            )


def _evaluate_calibrated(
    corpus: Path, models: list[str], settings: "Settings", out: Path, as_json: bool
) -> None:
    from glitchwatch.report.terminal import say_json
    from glitchwatch.train.corpus.manifest import load_corpus
    from glitchwatch.train.evaluation import calibrated_run, run

    loaded = load_corpus(corpus)
    run.check_writable(out)
    reports = calibrated_run.reports(loaded, models, settings)
    try:
        calibrated_run.save(reports, out)
    finally:
        for report in reports:
            say_json(report.summary) if as_json else print(report.table)
            for line in report.summary["skipped"]:
                _note(line)
    _note(f"Saved in {out}")


def _note_caveats(models: list[str], profile: Path) -> None:
    from glitchwatch.cli.loading import load_model
    from glitchwatch.detectors.runtime import Device

    for model in models:
        for caveat in load_model(model, Device.CPU, profile).caveats:
            _note(caveat)


def _show(results: "Results", as_json: bool) -> None:
    from glitchwatch.train.evaluation.results import model_line
    from glitchwatch.train.evaluation.table import table

    if as_json:
        print(*(model_line(results, model) for model in results.models), sep="\n")
    else:
        print(table(results), end="")


def _own_up(results: "Results") -> None:
    """Say what the figures leave out."""
    for kind, count in Counter(truth.kind for truth in results.invisible).items():
        _note(f"Left out {count} of the {kind} frames, since no draw could be seen on the still.")
    for message in results.unreadable:
        _note(message)
    if results.unreadable:
        raise GlitchwatchError(
            f"The figures leave out the files above ({len(results.unreadable)}). "
            "Mend or remove them, and evaluate again."
        )


def _note(text: str) -> None:
    print(printable(text), file=sys.stderr)
