"""Checks what capture on a Wayland desktop needs. It shows no dialog, so it takes no picture."""

import os
import socket
from collections.abc import Iterator
from pathlib import Path

from glitchwatch.capture.screen.desktop import uses_portal
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.doctor.check import Check


def check_wayland() -> Iterator[Check]:
    """Nothing on other desktops."""
    if uses_portal():
        yield from _capture()
        yield _hotkey()


def _ok(detail: str) -> Check:
    return Check("wayland", "ok", detail)


def _warning(detail: str, remedy: str) -> Check:
    return Check("wayland", "warning", detail, remedy)


def _capture() -> Iterator[Check]:
    from glitchwatch.capture.screen.wayland import libpipewire
    from glitchwatch.capture.screen.wayland.share import abilities
    from glitchwatch.capture.screen.wayland.tokens import read_tokens

    try:
        able, remembered = abilities(), read_tokens()
    except GlitchwatchError as error:
        cause, _, remedy = str(error).partition(". ")
        yield _warning(cause, remedy)
        return
    yield _ok(f"the desktop portal can share a {able.kinds}")
    if _pipewire_answers():
        yield _ok(f"PipeWire answers, and its library is {libpipewire.version()}")
    else:
        remedy = "Start it: systemctl --user start pipewire wireplumber"
        yield _warning("PipeWire does not answer", remedy)
    if able.can_remember:
        names = ", ".join(sorted(remembered)) or "none yet, so the desktop will ask"
        yield _ok(f"remembered choices: {names}")
    else:
        remedy = "For a soak with nobody there, update the portal, or use --hook."
        yield _warning("this portal is too old to remember a choice", remedy)


def _pipewire_answers() -> bool:
    folder = os.environ.get("PIPEWIRE_RUNTIME_DIR") or os.environ.get("XDG_RUNTIME_DIR", "")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(1)
        try:
            connection.connect(str(Path(folder, os.environ.get("PIPEWIRE_REMOTE", "pipewire-0"))))
        except OSError:
            return False
    return True


def _hotkey() -> Check:
    from glitchwatch.system.portal import Portal, PortalError

    try:
        Portal("GlobalShortcuts").close()
    except PortalError as error:
        remedy = "It works only in games under XWayland. In a terminal, m saves a clip."
        return _warning(f"the hotkey cannot be a global shortcut: {error}", remedy)
    return _ok("the desktop offers global shortcuts, for the hotkey")
