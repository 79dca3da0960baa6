"""Tells the game's windows from all others. A title alone never does: a browser's may hold it."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import psutil

from glitchwatch.capture.screen.geometry import DesktopWindow
from glitchwatch.core.errors import GlitchwatchError

if TYPE_CHECKING:
    from glitchwatch.capture.source import Source

IsGame = Callable[[DesktopWindow], bool]


def choose_game(is_wanted: bool, program: str | None, known: IsGame | None) -> IsGame | None:
    """From --inputs and --inputs-of. None records nothing."""
    if program is not None:
        if not program.strip():
            raise GlitchwatchError("--inputs-of is empty. Give the game's program, as in Game.exe.")
        return of_program(program)
    if is_wanted and known is None:
        raise GlitchwatchError(
            "--inputs records only while the game has the focus, and it is not known which window "
            "is the game's. Name its program instead, as in --inputs-of Game.exe."
        )
    return known if is_wanted else None


def started_by_us(window: DesktopWindow) -> bool:
    with suppress(psutil.Error, OSError):
        if window.pid:
            return any(each.pid == os.getpid() for each in psutil.Process(window.pid).parents())
    return False


def of_program(name: str) -> IsGame:
    return lambda window: program_of(window) == _plain(name)


def shown_by(source: "Source") -> IsGame | None:
    """A captured window, or one that takes its place after a restart. None for other sources."""
    from glitchwatch.capture.source import WindowSource

    if not isinstance(source, WindowSource):
        return None
    chosen, title = source.window, source.title
    program = program_of(chosen)

    def is_game(window: DesktopWindow) -> bool:
        if (window.handle, window.pid) == (chosen.handle, chosen.pid):
            return True
        has_title = bool(title) and title.casefold() in window.title.casefold()
        return has_title and program is not None and program_of(window) == program

    return is_game


def program_of(window: DesktopWindow) -> str | None:
    """Wine gives no name, but it does give the command line."""
    if window.pid:
        with suppress(psutil.Error, OSError):
            return _plain(psutil.Process(window.pid).name())
        with suppress(psutil.Error, OSError, IndexError):
            return _plain(psutil.Process(window.pid).cmdline()[0])
    return None


def _plain(program: str) -> str:
    return re.split(r"[\\/]", program.strip())[-1].casefold().removesuffix(".exe")
