"""The window of a game that we started: the largest that any of its processes shows."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from glitchwatch.capture.screen.backends import Monitors
from glitchwatch.capture.screen.desktop import open_desktop
from glitchwatch.capture.screen.follow import OutOfView, Settling, WindowFollower, choosable
from glitchwatch.capture.screen.geometry import Desktop, DesktopWindow, Rect

if TYPE_CHECKING:
    from glitchwatch.capture.screen.wayland.game import GameSharing

LOCKED = "the screen is locked"

_SEARCH_S, _SEARCH_AGAIN_S = 0.25, 3.0  # without a window in view, and with one
_SMALLEST_PX = 32  # toolkits keep helper windows of a few pixels
_GHOST = "Ghost"  # the class of what Windows puts in the place of a window that does not respond


class GameWindow:
    """A source. `pids` and `is_locked` are called from the capture's thread."""

    name = "the game's window"

    def __init__(
        self,
        pids: Callable[[], set[int]],
        is_locked: Callable[[], bool],
        title: str | None = None,
        sharing: "GameSharing | None" = None,
    ) -> None:
        """With a `title`, any program's window that has it in its own will do."""
        # True while the game has no window, or is behind its own dialog, or does not respond.
        self.is_game_at_fault = True
        self.problem = "no window of the game was found"  # the last reason for having no picture
        self._pids, self.is_locked = pids, is_locked
        self.sharing = sharing  # on Wayland, where the desktop gives the picture
        self._title = title and title.casefold()
        self._handle: int | None = None
        self._follower: WindowFollower | None = None
        self._searched_at_s = -math.inf
        self._is_in_view = False

    @contextmanager
    def locator(self) -> Iterator[Callable[[Monitors], Rect]]:
        with closing(open_desktop()) as desktop:
            yield lambda monitors: self._locate(desktop, monitors)

    def _locate(self, desktop: Desktop, monitors: Monitors) -> Rect:
        pause_s = _SEARCH_AGAIN_S if self._is_in_view else _SEARCH_S
        self._is_in_view = False
        if self.is_locked():
            self.problem = LOCKED
            raise OutOfView(LOCKED)
        if time.monotonic() - self._searched_at_s > pause_s:
            self._search(desktop)
            self._searched_at_s = time.monotonic()
        if self._follower is None:
            raise Settling("the game shows no window")
        try:
            area = self._follower.area(monitors.areas)
        except OutOfView as reason:
            self.problem = str(reason)
            if desktop.locate(self._handle or 0) is None:  # a restart follows, and is told of
                raise Settling(self.problem) from None
            raise
        self._is_in_view, self.problem = True, ""
        return area

    def _search(self, desktop: Desktop) -> None:
        windows = desktop.windows(untitled=True)
        sizes = {window: _size(desktop, window) for window in self._windows_of_game(windows)}
        shown = [window for window, size in sizes.items() if size]
        is_ghosted = any(window.app == _GHOST for window in windows[:1])
        self.is_game_at_fault = not sizes or len(shown) > 1 or is_ghosted
        best = max(shown or sizes, key=sizes.__getitem__, default=None)
        if best is None:
            self._handle = self._follower = None
        elif best.handle != self._handle:
            self._handle, self._follower = best.handle, WindowFollower(desktop, best, None)

    def _windows_of_game(self, windows: list[DesktopWindow]) -> list[DesktopWindow]:
        pids = self._pids()
        if self._title is None:
            return [window for window in windows if window.pid in pids]
        titled = [window for window in choosable(windows) if self._title in window.title.casefold()]
        return [window for window in titled if window.pid in pids] or titled


def _size(desktop: Desktop, window: DesktopWindow) -> int:
    placement = desktop.locate(window.handle)
    area = placement and placement.area
    return area.area if area and min(area.width, area.height) >= _SMALLEST_PX else 0
