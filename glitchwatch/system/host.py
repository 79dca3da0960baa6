"""Which operating system and window system this is."""

import os
import sys


def name() -> str:
    return sys.platform


def is_wayland_session() -> bool:
    return os.environ.get("XDG_SESSION_TYPE") == "wayland" or bool(
        os.environ.get("WAYLAND_DISPLAY")
    )
