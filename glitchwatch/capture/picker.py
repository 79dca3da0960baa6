"""Turns the capture flags into a source, and asks the user when none is given."""

import re
import sys

from glitchwatch.capture.cards.devices import CardSource, find_card, list_cards
from glitchwatch.capture.cards.levels import Levels
from glitchwatch.capture.screen import backends
from glitchwatch.capture.screen.backends import Monitors
from glitchwatch.capture.screen.desktop import uses_portal
from glitchwatch.capture.screen.follow import find_window
from glitchwatch.capture.screen.geometry import Rect
from glitchwatch.capture.source import (
    MonitorSource,
    RegionSource,
    Source,
    WindowSource,
    list_windows,
)
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable

_REGION = re.compile(r"(-?\d{1,6}),(-?\d{1,6}),(\d{1,6}),(\d{1,6})")


def choose_source(
    monitor: int | None,
    region: str | None,
    window: str | None,
    card: str | None = None,
    card_range: Levels = Levels.AUTO,
    choose_again: bool = False,
) -> Source:
    """Checks the flags against the real screen. With none, asks if there is a terminal."""
    check_choose_again(choose_again, is_screen=card is None)
    if card is None:
        if card_range is not Levels.AUTO:
            raise GlitchwatchError("--card-range needs --card.")
        return _screen_source(monitor, region, window, choose_again)
    if (monitor, region, window) != (None, None, None):
        raise GlitchwatchError("--card cannot go with --window, --monitor or --region. Give one.")
    return _card_source(card, card_range)


def check_choose_again(choose_again: bool, is_screen: bool) -> None:
    if choose_again and not (is_screen and uses_portal()):
        raise GlitchwatchError(
            "--choose-again is for capturing a Wayland desktop, where the choice is remembered."
            " Leave it out."
        )


def _card_source(wanted: str, levels: Levels) -> Source:

    cards = list_cards()
    return CardSource.among(cards, find_card(cards, wanted), levels)


def _screen_source(
    monitor: int | None, region: str | None, window: str | None, choose_again: bool
) -> Source:
    if window is not None:
        if monitor is not None or region is not None:
            raise GlitchwatchError("--window cannot go with --monitor or --region. Give one.")
        if not window.strip():
            raise GlitchwatchError("--window is empty. Give part of the game window's title.")
    area = None if region is None else _parse_region(region)
    if uses_portal():
        from glitchwatch.capture.screen.wayland.choice import choose_share

        try:
            return choose_share(monitor, area, window, choose_again, _tell)
        except KeyboardInterrupt:
            raise SystemExit(0) from None
    if window is not None:
        return WindowSource(find_window(list_windows(), window), window)
    monitors = backends.list_monitors()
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


def _parse_region(text: str) -> Rect:

    match = _REGION.fullmatch(re.sub(r"\s*,\s*", ",", text.strip()))
    if not match or not (area := Rect.sized(*map(int, match.groups()))).area:
        raise GlitchwatchError(
            f"--region {text!r} is not left,top,width,height. Write it like 0,0,1280,720."
        )
    return area


def _is_terminal() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def _pick(monitors: Monitors) -> Source:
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
            raise SystemExit(0) from None
        if not answer:
            raise GlitchwatchError(
                "Nothing was chosen. Pass --window, --monitor, --region or --card."
            )
        numbered = {str(number): source for number, (_, source) in enumerate(choices, 1)}
        if answer.strip() in numbered:
            return numbered[answer.strip()]
        if answer.strip():
            _tell(f"Type a number from 1 to {len(choices)}.")


def _choices(monitors: Monitors) -> list[tuple[str, Source]]:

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
