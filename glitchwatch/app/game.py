"""The window that the tester picks, and the program behind it."""

import ctypes
import os
import sys
import time
from ctypes import wintypes

import psutil

from glitchwatch.capture.screen.desktop import uses_portal
from glitchwatch.capture.screen.geometry import Desktop, DesktopWindow
from glitchwatch.capture.source import list_windows
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.live.inputs.game_focus import program_of

# How long a game may have no window: between display modes, and when it starts itself again.
_RUNNING_GRACE_S, _EXITED_GRACE_S = 20.0, 3.0
_SW_RESTORE = 9


def other_windows() -> list[DesktopWindow]:
    """In an order that stays the same when another comes to the front."""
    if uses_portal():
        raise GlitchwatchError("Wayland lets no program list windows. Use `glitchwatch watch`.")
    others = [window for window in list_windows() if window.pid != os.getpid()]
    return sorted(others, key=lambda window: (window.app, window.handle))


def program_name(window: DesktopWindow) -> str | None:
    """It names the game in reports. A title would not do: many hold a frame rate or a level."""
    return program_of(window)


def bring_to_front(window: DesktopWindow) -> None:
    """Windows allows it only while the tester is still in our window."""
    if sys.platform == "win32":
        user32, handle = ctypes.WinDLL("user32"), wintypes.HWND(window.handle)
        if user32.IsIconic(handle):
            user32.ShowWindowAsync(handle, _SW_RESTORE)
        user32.SetForegroundWindow(handle)


class GamePresence:
    """Tells a game that has closed from one that is replacing its window."""

    def __init__(self, desktop: Desktop, window: DesktopWindow) -> None:
        self._desktop, self._window = desktop, window
        self._first_title = window.title.casefold()
        self._seen_at_s = time.monotonic()

    def has_closed(self) -> bool:
        last, placement = self._window, self._desktop.locate(self._window.handle)
        found = placement and placement.window
        if not found or (found.app, found.pid) != (last.app, last.pid):  # handles are reused
            found = next(filter(self._is_successor, self._desktop.windows()), None)
        if found:
            self._window, self._seen_at_s = found, time.monotonic()
            return False
        grace_s = _RUNNING_GRACE_S if self._is_running() else _EXITED_GRACE_S
        return time.monotonic() - self._seen_at_s > grace_s

    def _is_successor(self, window: DesktopWindow) -> bool:
        """One that the capture goes on with."""
        is_alike = (
            window.title == self._window.title or self._first_title in window.title.casefold()
        )
        return is_alike and window.app == self._window.app

    def _is_running(self) -> bool:
        return not self._window.pid or psutil.pid_exists(self._window.pid)
