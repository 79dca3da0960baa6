"""Finds the game's window, and says which part of the screen shows it and nothing else."""

import time
from collections.abc import Sequence

from glitchwatch.capture.screen.geometry import Cover, Desktop, DesktopWindow, Placement, Rect
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable

# After a window moves or is uncovered, the screen shows what was there until it is redrawn.
SETTLE_S = 0.3
_SEARCH_S = 0.5
_SLIVER_PX = 2  # programs keep helper windows this small on top, and nothing can be read in one
_MIN_SHARE_BESIDE_PANEL = 0.85


class OutOfView(Exception):
    """The game cannot be captured alone just now. Its text says why."""


class Settling(OutOfView):
    """A passing state, not worth telling the user."""


def choosable(windows: Sequence[DesktopWindow]) -> list[DesktopWindow]:
    """Leaves out the terminal that runs us, whose title often repeats the command line."""
    return [
        window
        for window in windows
        if not ("glitchwatch" in window.title and "--window" in window.title)
    ]


def find_window(windows: Sequence[DesktopWindow], title: str) -> DesktopWindow:
    """The one window with this title or, failing that, with it in its title, in any case."""
    wanted, windows = title.casefold(), choosable(windows)
    exact = [window for window in windows if window.title.casefold() == wanted]
    matches = exact or [window for window in windows if wanted in window.title.casefold()]
    if len(matches) == 1:
        return matches[0]
    if matches:
        problem = (
            f'{len(matches)} windows match "{printable(title)}". Give more of the title,'
            " or leave out --window to pick from a list:"
        )
    else:
        problem = f'No window has "{printable(title)}" in its title. Start the game first.'
        problem += " The open windows are:" if windows else ""
    titles = [f"  {printable(window.title)}" for window in matches or windows]
    raise GlitchwatchError("\n".join([problem, *titles]))


class WindowFollower:
    def __init__(self, desktop: Desktop, window: DesktopWindow, title: str | None) -> None:
        """With no `title`, no other window takes this one's place."""
        self._desktop = desktop
        self._window = window
        self._title = title and title.casefold()
        self._is_open = True
        self._searched_at_s = self._changed_at_s = 0.0
        self._area: Rect | None = None

    def area(self, monitors: Sequence[Rect]) -> Rect:
        """Where the game has stood, in full view, for a moment now. Raises OutOfView."""
        before, self._area = self._area, None
        self._area = _clear_area(self._placement(), monitors)
        if self._area != before:
            self._changed_at_s = time.monotonic()
        if time.monotonic() - self._changed_at_s < SETTLE_S:
            raise Settling("the window is moving or coming into view")
        return self._area

    def _placement(self) -> Placement:
        if not self._is_open:
            self._find_successor()
        placement = self._desktop.locate(self._window.handle) if self._is_open else None
        # A closed window's handle can be given to another program's.
        if placement is None or not _same_program(placement.window, self._window):
            self._is_open = False
            raise OutOfView("the window is closed")
        self._window = placement.window
        return placement

    def _find_successor(self) -> None:
        """Games replace their window when they restart or change display mode."""
        if self._title is None or time.monotonic() - self._searched_at_s < _SEARCH_S:
            return
        self._searched_at_s = time.monotonic()
        for window in choosable(self._desktop.windows()):
            # The title alone will not do: a browser's may hold the game's name too.
            alike = window.title == self._window.title or (
                window.app and self._title in window.title.casefold()
            )
            if alike and window.app == self._window.app:
                self._window, self._is_open = window, True
                return


def _same_program(one: DesktopWindow, other: DesktopWindow) -> bool:
    return (one.app, one.pid) == (other.app, other.pid)


def _clear_area(placement: Placement, monitors: Sequence[Rect]) -> Rect:
    area = placement.area
    if area is None or not area.area:
        raise OutOfView("the window is minimised or hidden")
    if not area.is_on(monitors):
        area = max((area.overlap(monitor) for monitor in monitors), key=lambda part: part.area)
    if not area.area:
        raise OutOfView("the window is off the screen")
    whole = area
    for cover in placement.covers:
        area = _beside(area, cover, whole)
    return area


def _beside(area: Rect, cover: Cover, whole: Rect) -> Rect:
    """A taskbar along one edge is cut off. Blanking any other cover would look like a glitch."""
    covered = area.overlap(cover.area)
    if min(covered.width, covered.height) <= _SLIVER_PX:
        return area
    rest = max(area.around(covered), key=lambda part: part.area)
    if rest.area < _MIN_SHARE_BESIDE_PANEL * whole.area:
        raise OutOfView("another window covers it" + (f" ({cover.app})" if cover.app else ""))
    return rest
