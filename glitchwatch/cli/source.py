"""The flags that say what to capture, and the picker for when none is given."""

import re
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from glitchwatch.capture.cards.levels import Levels
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable

if TYPE_CHECKING:
    from glitchwatch.capture.screen.backends import Monitors
    from glitchwatch.capture.screen.geometry import Rect
    from glitchwatch.capture.source import Source

DEFAULT_FPS = 30.0
_MIN_FPS, _MAX_FPS = 0.1, 240
_REGION = re.compile(r"(-?\d{1,6}),(-?\d{1,6}),(\d{1,6}),(\d{1,6})")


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


def choose_source(
    monitor: int | None,
    region: str | None,
    window: str | None,
    card: str | None = None,
    card_range: Levels = Levels.AUTO,
) -> "Source":
    """Checks the flags against the real screen. With none, asks if there is a terminal."""
    if card is None:
        if card_range is not Levels.AUTO:
            raise GlitchwatchError("--card-range needs --card.")
        return _screen_source(monitor, region, window)
    if (monitor, region, window) != (None, None, None):
        raise GlitchwatchError("--card cannot go with --window, --monitor or --region. Give one.")
    return _card_source(card, card_range)


def _card_source(wanted: str, levels: Levels) -> "Source":
    from glitchwatch.capture.cards.devices import CardSource, find_card, list_cards

    cards = list_cards()
    return CardSource.among(cards, find_card(cards, wanted), levels)


def _screen_source(monitor: int | None, region: str | None, window: str | None) -> "Source":
    from glitchwatch.capture.screen.backends import list_monitors
    from glitchwatch.capture.source import MonitorSource, RegionSource

    if window is not None:
        if monitor is not None or region is not None:
            raise GlitchwatchError("--window cannot go with --monitor or --region. Give one.")
        return _window_source(window)
    area = None if region is None else _parse_region(region)
    monitors = list_monitors()
    if monitor is not None:
        corner = MonitorSource(monitor).area(monitors)
        if area is None:
            return MonitorSource(monitor)
        area = area.moved(corner.left, corner.top)
    if area is not None:
        return RegionSource(RegionSource(area).area(monitors))
    if _is_terminal():
        return _pick(monitors)
    _tell(
        f"Capturing the primary monitor ({monitors.primary}) and all that is on it."
        " To capture the game alone, pass --window TITLE."
    )
    return MonitorSource(monitors.primary)


def _window_source(title: str) -> "Source":
    from glitchwatch.capture.screen.follow import find_window
    from glitchwatch.capture.source import WindowSource, list_windows

    if not title.strip():
        raise GlitchwatchError("--window is empty. Give part of the game window's title.")
    return WindowSource(find_window(list_windows(), title), title)


def _parse_region(text: str) -> "Rect":
    from glitchwatch.capture.screen.geometry import Rect

    match = _REGION.fullmatch(re.sub(r"\s*,\s*", ",", text.strip()))
    if not match or not (area := Rect.sized(*map(int, match.groups()))).area:
        raise GlitchwatchError(
            f"--region {text!r} is not left,top,width,height. Write it like 0,0,1280,720."
        )
    return area


def _is_terminal() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def _pick(monitors: "Monitors") -> "Source":
    while True:
        choices = _choices(monitors)
        _tell("What should be captured? A window keeps everything else out of the clips.")
        for number, (label, _) in enumerate(choices, 1):
            _tell(f"{number:>3}  {label}")
        print("Number, or Enter to list again: ", end="", file=sys.stderr, flush=True)
        try:
            answer = sys.stdin.readline()
        except KeyboardInterrupt:
            _tell("")
            raise typer.Exit from None
        if not answer:
            raise GlitchwatchError(
                "Nothing was chosen. Pass --window, --monitor, --region or --card."
            )
        numbered = {str(number): source for number, (_, source) in enumerate(choices, 1)}
        if answer.strip() in numbered:
            return numbered[answer.strip()]
        if answer.strip():
            _tell(f"Type a number from 1 to {len(choices)}.")


def _choices(monitors: "Monitors") -> list[tuple[str, "Source"]]:
    from glitchwatch.capture.cards.devices import CardSource, list_cards
    from glitchwatch.capture.source import MonitorSource, WindowSource, list_windows

    choices: list[tuple[str, Source]] = []
    for window in list_windows():
        app = f"  ({window.app[:20]})" if window.app else ""
        choices.append((window.title[:50] + app, WindowSource(window, window.title)))
    for number, area in enumerate(monitors.areas, 1):
        label = f"All of monitor {number}, {area.width}x{area.height}"
        choices.append((label, MonitorSource(number)))
    for card in (cards := list_cards()):
        choices.append((f"Capture card or camera: {card.name[:50]}", CardSource.among(cards, card)))
    return choices


def _tell(line: str) -> None:
    print(printable(line), file=sys.stderr)
