"""Names the process that is writing something, so that a reader can tell when it has gone."""

import os
import platform
from contextlib import suppress
from pathlib import Path
from typing import Any


def this_author() -> dict[str, Any]:
    return {"machine": _machine(), "pid": os.getpid()}


def has_gone(author: dict[str, Any] | None) -> bool:
    """False if that cannot be known from here."""
    if not author or author["machine"] != _machine():
        return False
    import psutil  # which no run should wait for at its start

    try:
        return bool(psutil.Process(author["pid"]).status() == psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


def _machine() -> str:
    with suppress(OSError):  # a container may have its host's name, and numbers its own processes
        return f"{platform.node()} {Path('/proc/self/ns/pid').readlink()}"
    return platform.node()
