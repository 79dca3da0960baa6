"""Reads pixels off the monitors, with the best backend that works."""

import contextlib
import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import mss
import numpy as np

from glitchwatch.capture.screen import hdr
from glitchwatch.capture.screen.desktop import check_screen, uses_portal
from glitchwatch.capture.screen.duplication import LOCKED, Duplication, DuplicationError
from glitchwatch.capture.screen.geometry import Rect
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels
from glitchwatch.sdk.memory import Memory
from glitchwatch.system import host
from glitchwatch.system.recovering import Recovering

if TYPE_CHECKING:
    from glitchwatch.capture.screen.xshm import SharedGrabs

_RELIST_S = 1.0  # neither backend announces a change of monitors
_HDR_CHECK_S = 5.0  # a game may switch HDR on when it starts
_REOPEN_PAUSES_S = 0.25, 30.0
_WAIT_FOR_DXCAM_S = 3.0  # before mss stands in, which may see what is behind a fullscreen game


class CaptureDown(GlitchwatchError):
    """Capture has failed for now, as it does during a change of display mode."""


@dataclass(frozen=True, slots=True)
class Monitors:
    areas: tuple[Rect, ...]  # monitor 1 comes first
    primary: int  # its number

    def __str__(self) -> str:
        return "; ".join(f"{number} is {area}" for number, area in enumerate(self.areas, 1))


def list_monitors() -> Monitors:
    """Raises GlitchwatchError if there is no screen to capture. Wayland lists none."""
    check_screen()
    return Monitors((), 1) if uses_portal() else _list_monitors()


def _list_monitors() -> Monitors:
    try:
        with _open_mss() as session:  # a new one, because mss keeps its first list for ever
            found = session.monitors[1:] or session.monitors
    except (mss.ScreenShotError, AssertionError) as error:
        raise CaptureDown(f"The monitors cannot be listed ({error}).") from None
    areas = [Rect.sized(one["left"], one["top"], one["width"], one["height"]) for one in found]
    primary = next((number for number, one in enumerate(found, 1) if one.get("is_primary")), 1)
    return Monitors(tuple(areas), primary)


def _open_mss() -> mss.MSS:
    try:
        return mss.MSS()
    except (mss.ScreenShotError, OSError, AssertionError) as error:
        cause = f"The screen cannot be opened: {error}"
        if host.name() in ("win32", "darwin"):  # which outlive a reset, as an X server does not
            raise CaptureDown(cause) from None
        remedy = "Check that DISPLAY names a running X server, and that libxcb is installed."
        raise GlitchwatchError(f"{cause}\n{remedy}") from None


class Screen:
    """One thread uses it."""

    def __init__(
        self, warn: Callable[[str], None], memory: Callable[[], Memory | None] = lambda: None
    ) -> None:
        """`memory` gives the daemon's, for pictures to be drawn into."""
        self._warn, self._memory = warn, memory
        self._monitors = list_monitors()
        self._listed_at_s = time.monotonic()
        self._mss: mss.MSS | None = None
        self._shared: SharedGrabs | None = None
        self._duplications: dict[Rect, Recovering[Duplication]] = {}
        self._dxcam_has_worked = self._has_warned_of_mss = False
        self._dxcam_lost_s = math.inf
        self._hdr_check_due_s = 0.0 if host.name() == "win32" else math.inf

    def monitors(self) -> Monitors:
        if time.monotonic() - self._listed_at_s > _RELIST_S:
            monitors, self._listed_at_s = _list_monitors(), time.monotonic()
            if monitors != self._monitors:
                self.close()
                self._monitors = monitors
        return self._monitors

    def grab(self, area: Rect) -> Pixels | None:
        """BGRA, at whatever size the system gives. None when there is no new picture.

        Nothing writes to the pixels again, so they can be sent without a copy.
        """
        self._warn_of_hdr(area)
        monitor = next((one for one in self._monitors.areas if area.is_on([one])), None)
        if monitor is None or host.name() != "win32":
            return self.grab_with_mss(area)
        if monitor not in self._duplications:
            opening = partial(Duplication, monitor)
            self._duplications[monitor] = Recovering(opening, _REOPEN_PAUSES_S, Duplication.close)
        held = self._duplications[monitor]
        if duplication := held.get():
            try:
                pixels = duplication.grab(area)
            except DuplicationError as error:
                held.lose(error)
            else:
                self._dxcam_has_worked, self._dxcam_lost_s = True, math.inf
                self._close_mss()  # so that it is opened again after the next reset
                return pixels
        return self._grab_without_dxcam(area, held.cause)

    def grab_with_mss(self, area: Rect) -> Pixels:
        if self._shared and (pixels := self._shared.grab(area)) is not None:
            return pixels
        self._mss = self._mss or _open_mss()
        try:
            shot = self._mss.grab((area.left, area.top, area.right, area.bottom))
        except (mss.ScreenShotError, OSError) as error:
            self._close_mss()
            raise CaptureDown(f"The screen cannot be read ({error}).") from None
        except AssertionError:  # how mss 10.2 reports a lost connection
            # No second try: the next server on this display may be another person's session.
            raise GlitchwatchError("The X display does not answer: its server has gone.") from None
        if self._shared is None and sys.platform == "linux":
            from glitchwatch.capture.screen.xshm import SharedGrabs

            self._shared = SharedGrabs(self._mss, self._memory)
        return np.asarray(shot)

    def notes(self) -> list[str]:
        """What mss says of its speed."""
        return list(self._mss.performance_status) if self._mss else []

    def close(self) -> None:
        self._close_mss()
        while self._duplications:
            self._duplications.popitem()[1].close()

    def _warn_of_hdr(self, area: Rect) -> None:
        if time.monotonic() >= self._hdr_check_due_s:
            self._hdr_check_due_s = time.monotonic() + _HDR_CHECK_S
            if hdr.touches(area):
                self._hdr_check_due_s = math.inf
                self._warn(hdr.WARNING)

    def _close_mss(self) -> None:
        session, self._mss, self._shared = self._mss, None, None
        if session is not None:
            with contextlib.suppress(mss.ScreenShotError):  # the display may have gone
                session.close()

    def _grab_without_dxcam(self, area: Rect, cause: str) -> Pixels:
        now_s = time.monotonic()
        if self._dxcam_has_worked:
            # No backend can read a locked screen, and mss may give black for it.
            self._dxcam_lost_s = now_s if cause == LOCKED else min(self._dxcam_lost_s, now_s)
            if cause == LOCKED or now_s - self._dxcam_lost_s < _WAIT_FOR_DXCAM_S:
                raise CaptureDown(cause)
        if not self._has_warned_of_mss:
            self._has_warned_of_mss = True
            self._warn(
                f"Capturing with mss for as long as dxcam does not work ({cause}). mss is slower"
                " and can miss a fullscreen game; use borderless mode."
            )
        return self.grab_with_mss(area)
