"""The processes of one launch, and which of them is the game."""

import time
from collections.abc import Mapping
from contextlib import suppress

import psutil

from glitchwatch.soak.plan import Plan
from glitchwatch.system.processes.exits import Exit
from glitchwatch.system.processes.finder import ProcessFinder
from glitchwatch.system.processes.log import Log, LogFile
from glitchwatch.system.processes.tree import start_game

_POLL_S = 0.1
_SEARCH_SHARE = 0.02  # of the time waited so far, since each search goes through every process
_HANDOVER_S = 5.0  # after a launcher has failed
_CRASH_REPORTER_S = 2.0  # for a crash reporter to write its dump


class Game:
    def __init__(self, plan: Plan, environment: Mapping[str, str], log: Log) -> None:
        self._log = log
        self._log_files = [LogFile.as_it_is(path) for path in plan.log_files]
        self._finder = ProcessFinder(plan.process) if plan.process else None
        self.already_running = self._finder.already_running() if self._finder else []
        self.tree = start_game(plan.command, environment, log)
        self.pid = None if self._finder else self.tree.pid  # None until it has been found
        self._started_s = self._search_at_s = time.monotonic()
        self._launcher_failed_s: float | None = None

    def exit(self) -> Exit | None:
        """None while the game runs, or is waited for."""
        if self.pid is None:
            if time.monotonic() >= self._search_at_s:
                self._follow_next()
            return None
        how = self.tree.exit_of(self.pid)
        if how and how.is_clean and self._follow_next():  # it has restarted itself
            return None
        if how == Exit() and (launcher := self.launcher_exit()) and not launcher.is_clean:
            return launcher  # which has probably passed the game's status on
        return how

    def own_pids(self) -> set[int]:
        """Whose windows are the game's, and not a launcher's. From any thread."""
        if self._finder is None:
            return self.tree.pids()
        with suppress(psutil.Error):
            if pid := self.pid:
                return {pid, *(each.pid for each in psutil.Process(pid).children(recursive=True))}
        return set()

    def launcher_exit(self) -> Exit | None:
        return self.tree.exit_of(self.tree.pid)

    def has_launcher_failed(self) -> bool:
        if self.pid is not None or (how := self.launcher_exit()) is None or how.is_clean:
            return False
        self._launcher_failed_s = self._launcher_failed_s or time.monotonic()
        return time.monotonic() - self._launcher_failed_s > _HANDOVER_S

    def await_crash_reporter(self) -> None:
        deadline_s = time.monotonic() + _CRASH_REPORTER_S
        while self.tree.pids() and time.monotonic() < deadline_s:
            time.sleep(_POLL_S)

    def log_tail(self) -> str:
        """Its log files come last, but for those in which the game has written nothing."""
        text = self._log.tail()
        for file in self._log_files:
            if own := self._log.without_secrets(file.tail().encode()).decode(errors="replace"):
                text = f"{text}\n--- {file.path.name} ---\n{own}" if text else own
        return text

    def _follow_next(self) -> bool:
        process = self._finder.next(self.tree) if self._finder else None
        now_s = time.monotonic()
        self._search_at_s = now_s + min(1.0, (now_s - self._started_s) * _SEARCH_SHARE)
        if process:
            self.tree.follow(process)
            self.pid = process.pid
        return process is not None
