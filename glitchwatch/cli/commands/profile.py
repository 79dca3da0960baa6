"""`glitchwatch profile`: check a profile after editing it, and draw its ignored regions."""

from pathlib import Path
from typing import Annotated

import typer

from glitchwatch.cli import options


def profile(
    file: Annotated[Path, typer.Argument(metavar="FILE", readable=False, help="A .toml profile.")],
    on: Annotated[
        Path | None,
        typer.Option(metavar="FILE", readable=False, help="Draw on this screenshot or video."),
    ] = None,
    new: Annotated[bool, typer.Option("--new", help="Make the file, with every default.")] = False,
    model: options.Model = "default",
) -> None:
    """Check a game's profile, say what it does, and draw a preview of its ignored regions."""
    from glitchwatch.calibrate.check import check_profile

    check_profile(file, on, new, model)
