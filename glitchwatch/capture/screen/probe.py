"""Tries each capture backend, for `doctor`."""

from contextlib import closing
from dataclasses import dataclass

from glitchwatch.capture.screen import hdr
from glitchwatch.capture.screen.backends import Screen
from glitchwatch.capture.screen.desktop import uses_portal
from glitchwatch.capture.screen.duplication import Duplication, DuplicationError
from glitchwatch.capture.screen.geometry import Rect
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system import host


@dataclass(frozen=True, slots=True)
class BackendProbe:
    backend: str
    works: bool
    detail: str  # what it captured, or why it cannot


def probe_capture() -> list[BackendProbe]:
    """This system's backends, best first. The agent uses the first that works."""
    if uses_portal():  # which has a check of its own
        return []
    try:
        with closing(Screen(warn=lambda _: None)) as screen:
            monitors = screen.monitors()
            primary = monitors.areas[monitors.primary - 1]
            dxcam = [_probe_dxcam(primary)] if host.name() == "win32" else []
            return [*dxcam, _probe_mss(screen, primary)]
    except GlitchwatchError as error:
        return [BackendProbe("mss", False, str(error))]


def _probe_dxcam(monitor: Rect) -> BackendProbe:
    try:
        # No grab: one can block for ever, and a still screen would give nothing.
        Duplication(monitor).close()
    except DuplicationError as error:
        return BackendProbe("dxcam", False, str(error))
    caveat = f". {hdr.WARNING}" if hdr.touches(monitor) else ""
    return BackendProbe("dxcam", True, f"opened the primary monitor, {monitor}{caveat}")


def _probe_mss(screen: Screen, monitor: Rect) -> BackendProbe:
    try:
        height, width, _ = screen.grab_with_mss(monitor).shape
    except GlitchwatchError as error:
        return BackendProbe("mss", False, str(error))
    details = [f"captured the primary monitor at {width}x{height}", *screen.notes()]
    return BackendProbe("mss", True, "; ".join(details))
