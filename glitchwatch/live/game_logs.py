"""Follows the files that --log names, on a thread of its own."""

import os
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Self

from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.runs.run import Run
from glitchwatch.system.processes.log_follower import LogFollower

_POLL_S = 0.1
_STOP_S = 1.0


def check_logs(paths: Sequence[Path]) -> None:
    """A file need not exist yet."""
    for path in paths:
        if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113 - never raise
            raise GlitchwatchError(
                f"The log {path} is not a file. Give --log the file that the game writes, such as "
                "Player.log."
            )


class GameLogs:
    """Follows while entered. A run goes on without a log, so a failure is only told."""

    def __init__(self, paths: Sequence[Path], run: Run) -> None:
        self._run = run
        self._followers = [
            LogFollower(path, partial(run.log.add, source=path.name))
            for path in dict.fromkeys(paths)
        ]
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._follow, name="logs", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join(_STOP_S)

    def _follow(self) -> None:
        is_last = not self._followers
        while not is_last:
            is_last = self._stopped.wait(_POLL_S)
            for follower in self._followers:
                self._poll(follower)
        for path in (follower.path for follower in self._followers if not follower.was_found):
            self._run.warn_once("log", f"The log {path} never appeared. Check --log.")

    def _poll(self, follower: LogFollower) -> None:
        try:
            follower.poll()
        except OSError as error:
            self._run.warn_once(
                "log",
                f"The log {follower.path} cannot be read: {explain(error)}. Check --log, and the "
                "file's permissions. It is tried again.",
            )
