"""Finds the game among the processes that a launcher has started."""

import os
import time
from contextlib import suppress
from pathlib import PureWindowsPath

import psutil

from glitchwatch.system.processes.subreaper import MARK_VARIABLE, is_alive
from glitchwatch.system.processes.tree import Tree

# While the launcher runs, its child is awaited this long before another of that name is taken.
OWN_CHILD_S = 10.0


class ProcessFinder:
    """Make it before the launcher starts: a process that is there by then is never the game."""

    def __init__(self, name: str) -> None:
        self._name = _plain(name)
        self._excluded = set(psutil.process_iter())
        self._started_s = time.monotonic()

    def already_running(self) -> list[int]:
        """Processes of that name that were there before the launcher."""
        us = psutil.Process()
        earlier = self._excluded - {us, *us.parents()}
        return sorted(each.pid for each in earlier if self._is_named(each) and is_alive(each))

    def next(self, tree: Tree) -> psutil.Process | None:
        """The oldest that it has not given yet. A launcher may ask a running client to start it."""
        named = [
            process
            for process in psutil.process_iter()
            if process not in self._excluded and self._is_named(process) and is_alive(process)
        ]
        members = tree.pids() if named else set()
        found = [process for process in named if process.pid in members]
        if not found and (not members or time.monotonic() - self._started_s > OWN_CHILD_S):
            found = list(filter(_may_be_ours, named))
        game = min(found, key=_age_order, default=None)
        if game:
            self._excluded.add(game)
        return game

    def _is_named(self, process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            if _plain(process.name()) == self._name:
                return True
            return any(_plain(word) == self._name for word in process.cmdline()[:1])
        return False


def _plain(name: str) -> str:
    """Wine's processes have Windows paths for names."""
    return PureWindowsPath(name).name.casefold().removesuffix(".exe")


def _may_be_ours(process: psutil.Process) -> bool:
    """Neither another user's, nor a driver's or another run's."""
    with suppress(psutil.Error):
        if process.username() != psutil.Process().username():
            return False
        return process.environ().get(MARK_VARIABLE) in (None, os.environ.get(MARK_VARIABLE))
    return False


def _age_order(process: psutil.Process) -> tuple[float, int]:
    with suppress(psutil.Error):
        return process.create_time(), process.pid
    return float("inf"), process.pid
