"""Windows on macOS. Coordinates are points, as mss takes them."""

from collections.abc import Mapping
from typing import Any

import objc  # type: ignore[import-not-found,import-untyped,unused-ignore]
import Quartz

from glitchwatch.capture.screen.geometry import Cover, DesktopWindow, Placement, Rect
from glitchwatch.core.errors import GlitchwatchError

# From the Dock's layer up, the system keeps clear windows over the whole screen.
_DOCK_LAYER = 20


def check_permission() -> None:
    """Without it, macOS gives the wallpaper and no error."""
    if not (Quartz.CGPreflightScreenCaptureAccess() or Quartz.CGRequestScreenCaptureAccess()):
        raise GlitchwatchError(
            "macOS does not let this terminal record the screen. Allow it under System Settings >"
            " Privacy & Security > Screen Recording, then restart the terminal."
        )


class QuartzDesktop:
    def close(self) -> None:
        """Nothing is held open."""

    def windows(self, untitled: bool = False) -> list[DesktopWindow]:
        with objc.autorelease_pool():
            shown = _list(Quartz.kCGWindowListOptionOnScreenOnly)
            rest = [info for info in _list(Quartz.kCGWindowListOptionAll) if not _is_shown(info)]
            return [
                _describe(info)
                for info in shown + rest
                if info["kCGWindowLayer"] == 0 and (info.get("kCGWindowName") or untitled)
            ]

    def locate(self, handle: int) -> Placement | None:
        with objc.autorelease_pool():  # a thread with no run loop would leak every list
            found = _list(Quartz.kCGWindowListOptionIncludingWindow, handle)
            if not found:
                return None
            if not _is_shown(found[0]):
                return Placement(_describe(found[0]), None)
            covers = [
                Cover(_bounds(info), _describe(info).app)
                for info in _list(Quartz.kCGWindowListOptionOnScreenAboveWindow, handle)
                if info["kCGWindowLayer"] < _DOCK_LAYER and info.get("kCGWindowAlpha", 1) > 0
            ]
            return Placement(_describe(found[0]), _bounds(found[0]), covers)


def _list(option: int, handle: int = 0) -> list[Mapping[str, Any]]:
    return list(Quartz.CGWindowListCopyWindowInfo(option, handle) or [])


def _is_shown(info: Mapping[str, Any]) -> bool:
    return bool(info.get("kCGWindowIsOnscreen"))


def _bounds(info: Mapping[str, Any]) -> Rect:
    box = info["kCGWindowBounds"]
    return Rect.sized(*(round(box[key]) for key in ("X", "Y", "Width", "Height")))


def _describe(info: Mapping[str, Any]) -> DesktopWindow:
    title, app = (str(info.get(key) or "") for key in ("kCGWindowName", "kCGWindowOwnerName"))
    return DesktopWindow(int(info["kCGWindowNumber"]), title, app, int(info["kCGWindowOwnerPID"]))
