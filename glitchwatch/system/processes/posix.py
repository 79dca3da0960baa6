"""A tree of processes on Linux or macOS, under a keeper."""

import errno
import json
import os
import subprocess
import sys
import threading
import time
import tty
from collections.abc import Mapping, Sequence
from contextlib import suppress

import psutil

from glitchwatch.system.processes import keeper
from glitchwatch.system.processes.exits import Exit, Onlooker
from glitchwatch.system.processes.log import Log

_REAP_S = 2.0  # for a dead process's parent to collect it, after which its status can be had
_DRAIN_S = 2.0


class KeptTree:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str], log: Log) -> None:
        mark = environment[keeper.MARK_VARIABLE]
        ours, theirs = _open_output()
        self._reader = log.drain(ours)
        try:
            self._keeper = subprocess.Popen(
                [sys.executable, "-P", keeper.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=theirs,
                start_new_session=True,  # so that what ends our process group spares it
            )
        finally:
            os.close(theirs)
        self._family = keeper.Family(psutil.Process(self._keeper.pid), mark)
        self._order(command=[*command], environment=dict(environment))
        self._statuses: dict[int, int] = {}
        self._onlookers: dict[int, Onlooker] = {}
        self._dead_since_s: dict[int, float] = {}
        self._listener = threading.Thread(target=self._listen, name="keeper", daemon=True)
        self.pid = self._await_start()
        self._onlookers[self.pid] = Onlooker(self.pid)
        self._listener.start()

    def pids(self) -> set[int]:
        return {process.pid for process in self._family.members()}

    def follow(self, process: psutil.Process) -> None:
        if process.pid not in self._onlookers:
            self._onlookers[process.pid] = Onlooker(process.pid)
            self._family.adopted.append(process)
            self._order(adopt=process.pid)

    def exit_of(self, pid: int) -> Exit | None:
        onlooker = self._onlookers[pid]
        if onlooker.is_alive():
            return None
        if (status := self._statuses.get(pid, onlooker.status())) is not None:
            return Exit.of_posix(status)
        since_s = self._dead_since_s.setdefault(pid, time.monotonic())
        return Exit() if time.monotonic() - since_s > _REAP_S else None

    def close(self) -> None:
        assert self._keeper.stdin and self._keeper.stdout
        with suppress(OSError):
            self._keeper.stdin.close()
        try:
            self._keeper.wait(2 * (keeper.QUIT_S + keeper.KILL_S))
        except subprocess.TimeoutExpired:
            self._keeper.kill()
        if self._keeper.wait():
            self._family.end()
        if self._listener.is_alive():
            self._listener.join()
        self._keeper.stdout.close()
        self._reader.join(_DRAIN_S)
        for onlooker in self._onlookers.values():
            onlooker.close()

    def _order(self, **fields: object) -> None:
        assert self._keeper.stdin
        with suppress(OSError):  # `close` does the work of a keeper that has died
            self._keeper.stdin.write(json.dumps(fields).encode() + b"\n")
            self._keeper.stdin.flush()

    def _await_start(self) -> int:
        assert self._keeper.stdout
        answer = json.loads(self._keeper.stdout.readline() or "{}")
        if "pid" in answer:
            return int(answer["pid"])
        self.close()
        number = answer.get("errno") or errno.ECHILD
        raise OSError(number, os.strerror(number))

    def _listen(self) -> None:
        assert self._keeper.stdout
        for news in map(json.loads, self._keeper.stdout):
            if news["ended"] in self._onlookers:
                self._statuses[news["ended"]] = news["status"]


def _open_output() -> tuple[int, int]:
    """A terminal, since a program holds back its output to a pipe, and a crash would lose that."""
    try:
        ours, theirs = os.openpty()
    except OSError:
        return os.pipe()
    tty.setraw(theirs)
    return ours, theirs
