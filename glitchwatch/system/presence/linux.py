"""Staying awake and the lock screen, on Linux: through logind, GNOME and the X server."""

import math
import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from Xlib import X, display, error
from Xlib.ext import screensaver

from glitchwatch.system.presence.inhibitor import Inhibitor
from glitchwatch.system.xwayland import is_xwayland

SYSTEMD = Path("/run/systemd/system")  # is there if systemd runs

_REASON = "A soak test is running"
_LOGIND = "systemd-inhibit", "--what=idle:sleep", "--who=glitchwatch", f"--why={_REASON}"
_GNOME = "gnome-session-inhibit", "--inhibit", "idle:suspend", "--reason", _REASON
_RESET_SAVER_S = 30.0  # the shortest delay that desktops offer is a minute
_ANSWER_S = 5.0
_X_ERRORS = error.DisplayError, error.ConnectionClosedError, error.XError, OSError


class LinuxSession:
    def __init__(self) -> None:
        self._x: Any = None
        with suppress(*_X_ERRORS):  # a game with an SDK needs no display of ours
            self._x = display.Display() if os.environ.get("DISPLAY") else None
        self._is_desktop = self._is_on_the_desktop()
        is_gnome = self._is_desktop and "GNOME" in os.environ.get("XDG_CURRENT_DESKTOP", "")
        wanted = [_LOGIND] * SYSTEMD.is_dir() + [_GNOME] * is_gnome
        self._inhibitors = [Inhibitor(words) for words in wanted if shutil.which(words[0])]
        self._saver_reset_at_s = -math.inf

    def poll(self) -> bool:
        return self._is_saver_on() or (self._is_desktop and _logind_says_locked())

    def failure(self) -> str | None:
        return next(filter(None, (each.failure() for each in self._inhibitors)), None)

    def close(self) -> None:
        for inhibitor in self._inhibitors:
            inhibitor.close()
        with suppress(*_X_ERRORS):
            if self._x:
                self._x.close()

    def _is_on_the_desktop(self) -> bool:
        """A virtual screen is not hidden by the lock of the desktop that it was started from."""
        if self._x is None:
            return bool(os.environ.get("WAYLAND_DISPLAY"))
        terminal = self._x.get_atom("XFree86_VT")
        is_xorg = self._x.screen().root.get_full_property(terminal, X.AnyPropertyType)
        return bool(is_xorg or is_xwayland(self._x))

    def _is_saver_on(self) -> bool:
        if self._x is None:
            return False
        try:
            if time.monotonic() - self._saver_reset_at_s > _RESET_SAVER_S:
                self._saver_reset_at_s = time.monotonic()
                self._x.force_screen_saver(X.ScreenSaverReset)
                self._x.sync()
            if not self._x.has_extension(screensaver.extname):
                return False
            return bool(self._x.screen().root.screensaver_query_info().state == screensaver.StateOn)
        except _X_ERRORS:
            self._x = None
            return False


def _logind_says_locked() -> bool:
    session = os.environ.get("XDG_SESSION_ID") or "auto"
    command = ["loginctl", "show-session", "--property=LockedHint", "--", session]
    with suppress(OSError, subprocess.TimeoutExpired):
        if SYSTEMD.is_dir():
            done = subprocess.run(command, capture_output=True, timeout=_ANSWER_S, check=False)
            return b"LockedHint=yes" in done.stdout
    return False
