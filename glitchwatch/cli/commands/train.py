"""`glitchwatch train`: make a model file from a corpus, or fine-tune one on a game."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from glitchwatch.cli.training import number_option
from glitchwatch.core.errors import GlitchwatchError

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
        number_option(low=0.001, high=1000, help="All recipes but paper: train X times as long."),
    ] = None,
    threshold_pictures: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Clean screenshots. Half of their games help set the threshold.",
        ),
    ] = None,
    search: Annotated[
        bool, typer.Option("--search", help="paper recipe: search for each kind's best pairing.")
    ] = False,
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
        ("--search", search or None, paper, "--recipe paper"),
        ("--confirmed", confirmed or None, base is not None, "--from"),
        ("--dismissed", dismissed or None, base is not None, "--from"),
    ):
        if value is not None and not allowed:
            raise GlitchwatchError(f"{flag} goes with {where} only.")
    from glitchwatch.train import run

    effort = effort or 1.0
    if base is not None:
        run.fine_tune(data, out, work, seed, effort, base, confirmed or (), dismissed or ())
    elif default:
        run.default(data, out, work, seed, effort, threshold_pictures)
    elif paper:
        run.paper(data, out, work, seed, search)
    elif second:
        run.second_stage(data, out, work, seed, effort, threshold_pictures)
    else:
        run.change(data, out, work, seed, effort)
