"""An evaluation from its tasks to its files."""

import contextlib
import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.manifest import load_corpus
from glitchwatch.evaluate import scoring
from glitchwatch.evaluate.figures import model_figures, scored_by
from glitchwatch.evaluate.output import check_writable, note, write
from glitchwatch.evaluate.plan import Settings, Task, plan_corpus, plan_folders
from glitchwatch.evaluate.progress import Progress
from glitchwatch.evaluate.records import Record, Truth
from glitchwatch.evaluate.results import ModelResult, Results, document, model_line
from glitchwatch.evaluate.sheets import Sheet
from glitchwatch.evaluate.table import table
from glitchwatch.runs.loading import load_model


def evaluate_frames(
    corpus: Path | None,
    clean: Sequence[Path],
    glitched: Sequence[Path],
    models: Sequence[str],
    settings: Settings,
    jobs: int,
    out: Path,
    as_json: bool,
) -> None:
    if settings.profile:
        for model in models:
            for caveat in load_model(model, Device.CPU, Path(settings.profile)).caveats:
                note(caveat)
    tasks = plan_corpus(load_corpus(corpus), settings) if corpus else []
    tasks += plan_folders(clean, glitched)
    check_writable(out)
    with contextlib.closing(Progress(sum(len(task.frames) for task in tasks))) as progress:
        results, sheets = measure(tasks, models, settings, jobs, progress.advance)
    text = table(results)
    try:
        write(out / "evaluation.json", document(results).encode())
        write(out / "table.txt", text.encode())
        for sheet in sheets:
            write(out / sheet.file_name, sheet.png())
    finally:  # neither a full disk nor a closed pipe may cost both copies of the figures
        lines = (f"{model_line(results, model)}\n" for model in results.models)
        print("".join(lines) if as_json else text, end="")
    if not save_plots(results, out):
        note("The plots need matplotlib: install it, or glitchwatch's `train` extra.")
    note(f"Saved in {out}")
    _report_left_out(results)


def _report_left_out(results: Results) -> None:
    for kind, count in Counter(truth.kind for truth in results.invisible).items():
        note(f"Left out {count} of the {kind} frames, since no draw could be seen on the still.")
    for message in results.unreadable:
        note(message)
    if results.unreadable:
        raise GlitchwatchError(
            f"The figures leave out the files above ({len(results.unreadable)}). "
            "Fix or remove them, and evaluate again."
        )


def measure(
    tasks: Sequence[Task],
    models: Sequence[str],
    settings: Settings,
    jobs: int,
    advance: Callable[[int], None],
) -> tuple[Results, list[Sheet]]:
    """`advance` is told how many more of the planned frames are done."""
    named = labelled(models)
    loaded = {label: scoring.load(model) for label, model in named.items()}
    detectors = {label: scoring.detector(each, settings) for label, each in loaded.items()}
    sheets = [Sheet(label, misses=misses) for label in named for misses in (True, False)]
    if jobs > 1:
        outcomes = scoring.score_in_workers(tasks, named, settings, jobs)
    else:
        outcomes = (scoring.score(task, detectors, settings) for task in tasks)
    records: list[Record] = []
    invisible: list[Truth] = []
    unreadable: list[str] = []
    with contextlib.closing(outcomes):
        for task, outcome in zip(tasks, outcomes, strict=True):
            records += [record for record, _ in outcome.scored]
            invisible += outcome.invisible
            unreadable += [outcome.unreadable] if outcome.unreadable else []
            for (record, jpeg), sheet in itertools.product(outcome.scored, sheets):
                if jpeg:
                    sheet.offer(record, jpeg)
            advance(len(task.frames))
    if not records:
        raise GlitchwatchError(
            unreadable[0]
            if unreadable
            else "There is no frame to evaluate. Raise --per-kind, --max-clean or --max-faults, "
            "or choose a --split that has stills."
        )
    model_results = [
        ModelResult(
            label, each.info, each.sha256, model_figures(scored_by(label, records), each.info.games)
        )
        for label, each in loaded.items()
    ]
    return Results(
        settings, model_results, records, invisible, list(dict.fromkeys(unreadable))
    ), sheets


def save_plots(results: Results, out: Path) -> bool:
    """False without matplotlib."""
    try:
        from glitchwatch.evaluate.plots import plots
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != "matplotlib":
            raise
        return False
    for name, png in plots(results):
        write(out / name, png)
    return True


def labelled(models: Sequence[str]) -> dict[str, str]:
    """Labels go into file names, so they are plain and differ by more than case."""
    named: dict[str, str] = {}
    for model in dict.fromkeys(models):
        stem = re.sub(r"[^A-Za-z0-9.+_-]", "_", Path(model).stem)[:60].strip("_") or "model"
        label, number = stem, 1
        while label.lower() in map(str.lower, named):
            number += 1
            label = f"{stem}-{number}"
        named[label] = model
    return named
