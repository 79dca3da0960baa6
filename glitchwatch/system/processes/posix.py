"""A tree of processes on Linux or macOS, under a subreaper."""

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

from glitchwatch.system.processes import subreaper
from glitchwatch.system.processes.exits import Exit, ExitWatcher
from glitchwatch.system.processes.log import Log

_REAP_S = 2.0  # for a dead process's parent to collect it, after which its status can be had
_DRAIN_S = 2.0


class PosixTree:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str], log: Log) -> None:
        mark = environment[subreaper.MARK_VARIABLE]
        ours, theirs = _open_output()
        self._reader = log.drain(ours)
        try:
            self._subreaper = subprocess.Popen(
                [sys.executable, "-P", subreaper.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=theirs,
                start_new_session=True,  # so that what ends our process group spares it
            )
        finally:
            os.close(theirs)
        self._processes = subreaper.ProcessSet(psutil.Process(self._subreaper.pid), mark)
        self._send(command=[*command], environment=dict(environment))
        self._statuses: dict[int, int] = {}
        self._watchers: dict[int, ExitWatcher] = {}
        self._dead_since_s: dict[int, float] = {}
        self._listener = threading.Thread(target=self._listen, name="subreaper", daemon=True)
        self.pid = self._await_start()
        self._watchers[self.pid] = ExitWatcher(self.pid)
        self._listener.start()

    def pids(self) -> set[int]:
        return {process.pid for process in self._processes.members()}

    def follow(self, process: psutil.Process) -> None:
        if process.pid not in self._watchers:
            self._watchers[process.pid] = ExitWatcher(process.pid)
            self._processes.adopted.append(process)
            self._send(adopt=process.pid)

    def exit_of(self, pid: int) -> Exit | None:
        watcher = self._watchers[pid]
        if watcher.is_alive():
            return None
        if (status := self._statuses.get(pid, watcher.status())) is not None:
            return Exit.of_posix(status)
        since_s = self._dead_since_s.setdefault(pid, time.monotonic())
        return Exit() if time.monotonic() - since_s > _REAP_S else None

    def close(self) -> None:
        assert self._subreaper.stdin and self._subreaper.stdout
        with suppress(OSError):
            self._subreaper.stdin.close()
        try:
            self._subreaper.wait(2 * (subreaper.QUIT_S + subreaper.KILL_S))
        except subprocess.TimeoutExpired:
            self._subreaper.kill()
        if self._subreaper.wait():
            self._processes.end()
        if self._listener.is_alive():
            self._listener.join()
        self._subreaper.stdout.close()
        self._reader.join(_DRAIN_S)
        for watcher in self._watchers.values():
            watcher.close()

    def _send(self, **fields: object) -> None:
        assert self._subreaper.stdin
        with suppress(OSError):  # `close` does the work of a subreaper that has died
            self._subreaper.stdin.write(json.dumps(fields).encode() + b"\n")
            self._subreaper.stdin.flush()

    def _await_start(self) -> int:
        assert self._subreaper.stdout
        answer = json.loads(self._subreaper.stdout.readline() or "{}")
        if "pid" in answer:
            return int(answer["pid"])
        self.close()
        number = answer.get("errno") or errno.ECHILD
        raise OSError(number, os.strerror(number))

    def _listen(self) -> None:
        assert self._subreaper.stdout
        for message in map(json.loads, self._subreaper.stdout):
            if message["ended"] in self._watchers:
                self._statuses[message["ended"]] = message["status"]


def _open_output() -> tuple[int, int]:
    """A terminal, since a program holds back its output to a pipe, and a crash would lose that."""
    try:
        ours, theirs = os.openpty()
    except OSError:
        return os.pipe()
    tty.setraw(theirs)
    return ours, theirs
