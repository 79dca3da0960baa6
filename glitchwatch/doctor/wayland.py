"""Checks what capture on a Wayland desktop needs. It shows no dialog, so it takes no picture."""

import os
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from glitchwatch.capture.screen.desktop import uses_portal
from glitchwatch.core.errors import GlitchwatchError

if TYPE_CHECKING:
    from glitchwatch.doctor.checks import Check


def check_wayland() -> Iterator["Check"]:
    """Nothing on other desktops."""
    if not uses_portal():
        return
    from glitchwatch.doctor.checks import Check  # which lists this check

    for is_ok, detail, remedy in (*_capture(), _hotkey()):
        yield Check("wayland", "ok" if is_ok else "warning", detail, remedy)


def _capture() -> Iterator[tuple[bool, str, str | None]]:
    from glitchwatch.capture.screen.wayland import libpipewire
    from glitchwatch.capture.screen.wayland.share import abilities
    from glitchwatch.capture.screen.wayland.tokens import read_tokens

    try:
        able, remembered = abilities(), read_tokens()
    except GlitchwatchError as error:
        cause, _, remedy = str(error).partition(". ")
        yield False, cause, remedy
        return
    yield True, f"the desktop portal can share a {able.kinds}", None
    if _pipewire_answers():
        yield True, f"PipeWire answers, and its library is {libpipewire.version()}", None
    else:
        remedy = "Start it: systemctl --user start pipewire wireplumber"
        yield False, "PipeWire does not answer", remedy
    if able.can_remember:
        names = ", ".join(sorted(remembered)) or "none yet, so the desktop will ask"
        yield True, f"remembered choices: {names}", None
    else:
        remedy = "For a soak with nobody there, update the portal, or use --hook."
        yield False, "this portal is too old to remember a choice", remedy


def _pipewire_answers() -> bool:
    folder = os.environ.get("PIPEWIRE_RUNTIME_DIR") or os.environ.get("XDG_RUNTIME_DIR", "")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(1)
        try:
            connection.connect(str(Path(folder, os.environ.get("PIPEWIRE_REMOTE", "pipewire-0"))))
        except OSError:
            return False
    return True


def _hotkey() -> tuple[bool, str, str | None]:
    from glitchwatch.system.portal import Portal, PortalError

    try:
        Portal("GlobalShortcuts").close()
    except PortalError as error:
        remedy = "It works only in games under XWayland. In a terminal, m saves a clip."
        return False, f"the hotkey cannot be a global shortcut: {error}", remedy
    return True, "the desktop offers global shortcuts, for the hotkey", None
