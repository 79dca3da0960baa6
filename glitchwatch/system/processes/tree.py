"""A command, with every process that it starts."""

import os
import secrets
import shlex
import shutil
from collections.abc import Mapping, Sequence
from typing import Protocol

import psutil

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable
from glitchwatch.system import host
from glitchwatch.system.processes.exits import Exit
from glitchwatch.system.processes.log import Log
from glitchwatch.system.processes.subreaper import MARK_VARIABLE


class Tree(Protocol):
    """Runs as soon as it is made. Any thread may ask for `pids`."""

    pid: int  # of the command itself

    def pids(self) -> set[int]:
        """Those that are alive. This may go through every process, so ask sparingly."""

    def follow(self, process: psutil.Process) -> None:
        """Make this process a member if it is none, and be ready to say how it ended."""

    def exit_of(self, pid: int) -> Exit | None:
        """For the command or a followed process. None while it runs."""

    def close(self) -> None:
        """End every member. The log is then complete. It may be called again."""


def start(command: Sequence[str] | str, environment: Mapping[str, str], log: Log) -> Tree:
    """A string is a line for the system's shell. Raises OSError if it cannot be started."""
    environment = {**environment, MARK_VARIABLE: secrets.token_hex(8)}
    if host.name() == "win32":
        from glitchwatch.system.processes.win32 import JobTree

        return JobTree(command, environment, log)
    from glitchwatch.system.processes.posix import PosixTree

    words = ["/bin/sh", "-c", command] if isinstance(command, str) else command
    return PosixTree(words, environment, log)


def start_game(command: Sequence[str], environment: Mapping[str, str], log: Log) -> Tree:
    try:
        return start(command, environment, log)
    except OSError as error:
        raise GlitchwatchError(
            f"Cannot run the game '{printable(command[0])}': {error.strerror}. It must be a"
            " program for this system, or a script whose first line names its interpreter."
        ) from error


def find_program(name: str) -> str:
    if found := shutil.which(name):
        return found
    shown = printable(name)
    if not os.path.isfile(name):  # noqa: PTH113 - unlike Path's, it never raises
        remedy = "Give the path of its program, and each argument as a word of its own."
    elif os.access(name, os.X_OK):
        remedy = f"To run the one in this folder, write ./{shown}"
    else:
        remedy = f"Make it executable: chmod +x {shlex.quote(shown)}"
    raise GlitchwatchError(f"Cannot run the game '{shown}'. {remedy}")
