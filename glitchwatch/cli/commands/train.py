"""`glitchwatch train`: make a model file from a corpus, or fine-tune one on a game."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from glitchwatch.cli.training import a_number, require_train_extra, resumable
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable

if TYPE_CHECKING:
    from glitchwatch.train.tuning.recipe import Result

_TRAIN_EXTRA = ("torch", "sklearn", "onnx", "onnxscript", "safetensors", "huggingface_hub")
_WITH_THRESHOLD = "--recipe second-stage, or --recipe default without --from,"


class Recipe(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"
    CHANGE = "change"
    SECOND_STAGE = "second-stage"


def train(
    data: Annotated[
        Path,
        typer.Argument(
            help="A folder made by `glitchwatch corpus`. With --from, clean videos and screenshots."
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="model.onnx unless given. change and second-stage make a folder."
        ),
    ] = None,
    recipe: Annotated[Recipe, typer.Option(help="Which model to make.")] = Recipe.DEFAULT,
    work: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Examples and checkpoints; FILE.work unless given."),
    ] = None,
    seed: Annotated[
        int,
        typer.Option(min=0, max=2**31, metavar="N", help="Chooses the examples and first weights."),
    ] = 0,
    effort: Annotated[
        float | None,
        typer.Option(
            min=0.001,
            max=1000,
            metavar="X",
            callback=a_number,
            help="All recipes but paper: train X times as long.",
        ),
    ] = None,
    threshold_pictures: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Clean screenshots. Half of their games help set the threshold.",
        ),
    ] = None,
    pictures: Annotated[
        Path | None,
        typer.Option(metavar="CORPUS", help="second-stage: also learn from its extra pictures."),
    ] = None,
    search: Annotated[
        bool, typer.Option("--search", help="paper recipe: search for each kind's best pairing.")
    ] = False,
    adversary: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=100,
            metavar="W",
            callback=a_number,
            help="default recipe: weight of the adversarial loss.",
        ),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option("--from", metavar="NAME_OR_FILE", help="Fine-tune this model on your game."),
    ] = None,
    confirmed: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="--from: incidents that are bugs.")
    ] = None,
    dismissed: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="--from: incidents that are intended.")
    ] = None,
) -> None:
    """Train a model on a corpus, or fine-tune one. Run the same command again to resume."""
    paper, default = recipe is Recipe.PAPER, recipe is Recipe.DEFAULT and base is None
    second = recipe is Recipe.SECOND_STAGE
    for flag, value, allowed, where in (
        ("--from", base, recipe is Recipe.DEFAULT, "--recipe default"),
        ("--effort", effort, not paper, "--recipe default, change or second-stage"),
        ("--threshold-pictures", threshold_pictures, default or second, _WITH_THRESHOLD),
        ("--pictures", pictures, second, "--recipe second-stage"),
        ("--adversary", adversary, default, "--recipe default, without --from,"),
        ("--search", search or None, paper, "--recipe paper"),
        ("--confirmed", confirmed or None, base is not None, "--from"),
        ("--dismissed", dismissed or None, base is not None, "--from"),
    ):
        if value is not None and not allowed:
            raise GlitchwatchError(f"{flag} goes with {where} only.")
    if recipe is Recipe.CHANGE or second:
        require_train_extra(_TRAIN_EXTRA)
        from glitchwatch.train.change.recipe import train_change
        from glitchwatch.train.second_stage import recipe as second_stage

        with _two_files(out := out or Path(recipe), work) as work:
            if second:
                given = second_stage.Settings(seed, effort or 1.0, pictures, threshold_pictures)
                second_stage.train_second_stage(data, out, work, given)
            else:
                train_change(data, out, work, seed, effort or 1.0)
        return
    out = out or Path("model.onnx")
    _check(data, out, base)
    from glitchwatch.corpus.manifest import load_corpus

    corpus = load_corpus(data) if base is None else None
    work = work or out.with_name(f"{out.name}.work")
    with resumable(work):
        for folder in (out.parent, work):
            folder.mkdir(parents=True, exist_ok=True)
        if corpus is None:
            from glitchwatch.train.tuning import recipe as tuning

            reviews = confirmed or (), dismissed or ()
            wanted = tuning.Settings(str(base), *reviews, seed, effort or 1.0)
            _show(tuning.fine_tune(data, out, work, wanted))
        elif paper:
            from glitchwatch.train.paper import train_paper

            train_paper(corpus, out, work, seed=seed, search=search)
        else:
            from glitchwatch.train.default.recipe import Settings, train_default

            settings = Settings(seed, effort or 1.0, threshold_pictures, adversary or 0.0)
            train_default(corpus, out, work, settings)
    print(printable(f"Saved {out}. Try it with --model; {work} can be deleted."), file=sys.stderr)


@contextmanager
def _two_files(out: Path, work: Path | None) -> Iterator[Path]:
    if out.is_file():
        raise GlitchwatchError(f"{out} is a file. This recipe makes two: give --out a folder.")
    work = work or Path(f"{out.resolve()}.work")
    with resumable(work):
        yield work
    print(printable(f"Saved two files in {out}; {work} can be deleted."), file=sys.stderr)


def _check(data: Path, out: Path, base: str | None) -> None:
    from glitchwatch.detectors.still.model_file import find_model

    require_train_extra(_TRAIN_EXTRA)
    if out.is_dir():
        raise GlitchwatchError(f"{out} is a folder. Give --out a file name, such as model.onnx.")
    if base is None:
        return
    if find_model(base).resolve() == out.resolve():
        raise GlitchwatchError(f"--out would replace {out}, which --from reads. Give another name.")
    if not data.exists():
        raise GlitchwatchError(f"There is no {data}. Give a video, or a folder of clean footage.")
    if (data / "manifest.json").is_file() and (data / "games").is_dir():
        raise GlitchwatchError(
            f"{data} is a corpus, whose faults would be learned as clean. "
            "With --from, give a folder of one game's clean videos and screenshots."
        )


def _show(result: "Result") -> None:
    print(f"{'On what was held back':<30}{'before':>14}{'after':>14}")
    for change in result.changes:
        before, after = (f"{x.count} of {x.total}" for x in (change.before, change.after))
        print(f"{change.measure:<30}{before:>14}{after:>14}")
    for sort in result.too_few:
        print(f"All {sort} incidents were trained on: it takes four to hold one back.")
    if result.reviews_left_out:
        print(
            f"Incidents left out, since one frame does not show their kind: "
            f"{result.reviews_left_out}."
        )
