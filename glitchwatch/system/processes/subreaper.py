"""The parent of a command on Linux and macOS. When its input closes, it ends all that has started.

Only another process can do that after glitchwatch has been killed. This file is run as a script,
and imports nothing of glitchwatch, so that it starts quickly.

Lines of JSON come in: the command, then each process to adopt. Lines go out: `pid` or `errno`, then
`ended` and `status` for each child. Its standard error is the command's output.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

MARK_VARIABLE = "GLITCHWATCH_TREE"
QUIT_S = 2.0  # between asking a process to quit and killing it
KILL_S = 10.0  # one that is stuck in a graphics driver may never die

_PR_SET_CHILD_SUBREAPER = 36
_POLL_S = 0.05


@dataclass(frozen=True, slots=True)
class ProcessSet:
    """The subreaper's descendants, other processes with its mark, and adopted ones."""

    subreaper: psutil.Process
    mark: str
    adopted: list[psutil.Process] = field(default_factory=list)

    def members(self, known: Iterable[psutil.Process] = ()) -> set[psutil.Process]:
        found = {*known, *self.adopted}
        for root in (self.subreaper, *found):
            with suppress(psutil.Error):
                found.update(root.children(recursive=True))
        if sys.platform != "linux" or not is_alive(self.subreaper):  # orphans do not come to it
            found.update(filter(self._is_marked, psutil.process_iter()))
        return set(filter(is_alive, found))

    def end(self) -> None:
        members = self.members()
        _signal(members, signal.SIGTERM)
        _signal(members, signal.SIGCONT)
        kill_at_s = time.monotonic() + QUIT_S
        while any(map(is_alive, members)) and time.monotonic() < kill_at_s:
            time.sleep(_POLL_S)
        while (members := self.members(members)) and time.monotonic() < kill_at_s + KILL_S:
            _signal(members, signal.SIGKILL)
            time.sleep(_POLL_S)

    def _is_marked(self, process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            return process.environ().get(MARK_VARIABLE) == self.mark
        return False


def is_alive(process: psutil.Process) -> bool:
    """A process whose first thread has ended looks dead, though its others go on."""
    try:
        is_dead = process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
        return process.is_running() and not is_dead
    except psutil.AccessDenied:
        return process.is_running()
    except psutil.Error:
        return False


def _signal(processes: Iterable[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)  # which checks that the pid has not been reused


def _say(**fields: int | None) -> None:
    with suppress(OSError):
        os.write(1, json.dumps(fields).encode() + b"\n")


def _reap() -> None:
    with suppress(ChildProcessError):
        while True:
            pid, status = os.wait()
            _say(ended=pid, status=os.waitstatus_to_exitcode(status))


def _adopt(processes: ProcessSet, line: str) -> None:
    with suppress(psutil.Error, ValueError):
        processes.adopted.append(psutil.Process(json.loads(line)["adopt"]))


def _main() -> None:
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda *_: None)  # unlike ignoring, this is not inherited
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    request = json.loads(sys.stdin.readline())
    processes = ProcessSet(psutil.Process(), request["environment"][MARK_VARIABLE])
    try:
        child = subprocess.Popen(
            request["command"],
            env=request["environment"],
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            start_new_session=True,
        )
    except OSError as error:
        return _say(errno=error.errno)
    _say(pid=child.pid)
    reaper = threading.Thread(target=_reap, daemon=True)
    reaper.start()
    try:
        for line in sys.stdin:
            _adopt(processes, line)
    finally:
        processes.end()
        reaper.join(QUIT_S)


if __name__ == "__main__":
    _main()
