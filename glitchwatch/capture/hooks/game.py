"""A game that `watch` runs with a hook, for as long as it draws."""

import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from glitchwatch.capture.hooks.launch import Launch
from glitchwatch.capture.hooks.notes import HookNotes
from glitchwatch.core.text import printable
from glitchwatch.system.processes.exits import Exit
from glitchwatch.system.processes.lines import TakeLines
from glitchwatch.system.processes.log import Log
from glitchwatch.system.processes.subreaper import is_alive
from glitchwatch.system.processes.tree import start_game

HANDOVER_S = 5.0  # for what a launcher has left running to start drawing


class HookedGame:
    """Runs as soon as it is made. Leaving it ends every process that the game has started."""

    def __init__(self, launch: Launch, address: str, take_lines: TakeLines | None = None) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="glitchwatch-game-"))
        self._log = Log(self._folder / "game.log", take=take_lines)
        self._notes = HookNotes(self._folder / "notes", launch.hook)
        self._keeps_log = False
        self._drawing_at_s = time.monotonic()
        self._log.path.touch()
        environment = launch.environment(address, self._notes.path, os.environ)
        try:
            self._tree = start_game(launch.command, environment, self._log)
        except BaseException:
            shutil.rmtree(self._folder)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._tree.close()
        self._notes.path.unlink(missing_ok=True)
        if not self._keeps_log:
            shutil.rmtree(self._folder, ignore_errors=True)

    def is_running(self) -> bool:
        """A launcher may exit before its game, and a game may leave helpers that never do."""
        is_launched_alive = self._exit() is None
        drawing_pids = self._notes.drawing_pids()
        # Going through every process, five times a second, would take CPU from the game.
        if self.has_sent_frames() and (is_launched_alive or any(map(_is_alive, drawing_pids))):
            self._drawing_at_s = time.monotonic()
            return True
        processes = self._tree.pids()
        if not drawing_pids:
            self._notes.inspect(processes)
        if is_launched_alive or drawing_pids & processes or not drawing_pids:
            self._drawing_at_s = time.monotonic()
        is_recent = time.monotonic() - self._drawing_at_s < HANDOVER_S
        return is_launched_alive or (bool(processes) and is_recent)

    def has_sent_frames(self) -> bool:
        return self._notes.has_sent_frames()

    def failure(self) -> str | None:
        """How the command ended, if that was badly. The game is then over, and its log kept."""
        if (ending := self._exit()) is None or ending.is_clean:
            return None
        self._keeps_log = True
        self._tree.close()
        line = printable(self._log.tail().rpartition("\n")[2][:200])
        said = f' It last said "{line}".' if line else ""
        return f"The game ended with {ending}.{said} Its output is in {self._log.path}."

    def why_no_frames(self) -> str:
        ending = self._exit()
        return self._notes.why_no_frames(has_failed=ending is not None and not ending.is_clean)

    def _exit(self) -> Exit | None:
        return self._tree.exit_of(self._tree.pid)


def _is_alive(pid: int) -> bool:
    with suppress(psutil.Error):
        return is_alive(psutil.Process(pid))
    return False
