"""The flags that say what to capture."""

from typing import Annotated

import typer

from glitchwatch.capture.cards.levels import Levels

DEFAULT_FPS = 30.0
_MIN_FPS, _MAX_FPS = 0.1, 240


def _check_fps(fps: float) -> float:
    if not _MIN_FPS <= fps <= _MAX_FPS:
        raise typer.BadParameter(f"{fps:g} is not from {_MIN_FPS} to {_MAX_FPS}.")
    return fps


Monitor = Annotated[
    int | None, typer.Option("--monitor", metavar="N", help="Capture this monitor, from 1.")
]
Region = Annotated[
    str | None,
    typer.Option(
        "--region",
        metavar="X,Y,W,H",
        help="Capture this left, top, width and height of the desktop, or of --monitor.",
    ),
]
Window = Annotated[
    str | None,
    typer.Option("--window", metavar="TITLE", help="Capture the window with this in its title."),
]
ChooseAgain = Annotated[
    bool,
    typer.Option("--choose-again", help="On Wayland, ask again which window or monitor to share."),
]
Card = Annotated[
    str | None,
    typer.Option(
        "--card", metavar="NAME_OR_NUMBER", help="Capture this capture card, as for a console."
    ),
]
CardRange = Annotated[
    Levels, typer.Option("--card-range", help="The card's colour range, if it states it wrongly.")
]
Fps = Annotated[
    float, typer.Option("--fps", callback=_check_fps, help="The most frames a second to capture.")
]
