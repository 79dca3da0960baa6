"""Picks this machine's window system, and says when it cannot be captured."""

import os
from contextlib import closing

from glitchwatch.capture.screen.geometry import Desktop
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system import host

OTHER_WAYS = (
    "use `watch --hook vulkan` or `--hook opengl`, use a capture card (--card), send frames from"
    " the game with the SDK, or record a video and `glitchwatch scan` it."
)


def uses_portal() -> bool:
    """A real X server, such as Xephyr, is captured as on X11 even from a Wayland session."""
    return host.name() == "linux" and host.is_wayland_session() and not _has_real_x_server()


def check_screen() -> None:
    if host.name() == "darwin":
        from glitchwatch.capture.screen.quartz import check_permission

        check_permission()
    elif host.name() != "win32":
        _check_linux()


def open_desktop() -> Desktop:
    if host.name() == "win32":
        from glitchwatch.capture.screen.win32 import Win32Desktop

        return Win32Desktop()
    if host.name() == "darwin":
        from glitchwatch.capture.screen.quartz import QuartzDesktop

        return QuartzDesktop()
    from glitchwatch.capture.screen.x11 import X11Desktop

    return X11Desktop()


def _check_linux() -> None:
    if uses_portal():
        from glitchwatch.capture.screen.wayland.share import abilities

        abilities()
    elif not os.environ.get("DISPLAY"):
        raise GlitchwatchError(
            "There is no screen to capture: DISPLAY is not set. Set it to the game's display,"
            f" {OTHER_WAYS}"
        )


def _has_real_x_server() -> bool:
    """XWayland answers like one, but its screen is black or unreadable."""
    from glitchwatch.capture.screen.x11 import X11Desktop

    if not os.environ.get("DISPLAY"):
        return False
    try:
        with closing(X11Desktop()) as desktop:
            return not desktop.is_xwayland()
    except GlitchwatchError:
        return False
