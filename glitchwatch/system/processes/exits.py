"""How a process ended, and how to learn that of one that is not our child."""

import os
import select
import signal
import struct
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import psutil

from glitchwatch.system import host
from glitchwatch.system.processes.subreaper import is_alive

# <linux/pidfd.h>, from Linux 6.15: of `struct pidfd_info`, the mask and the exit code.
_PIDFD_INFO = struct.Struct("Q52xi")
_PIDFD_GET_INFO = 0xC040FF0B
_PIDFD_INFO_EXIT = 1 << 3
_STAT_EXIT_CODE = 49  # counted from the field after the name, in /proc/PID/stat
_NOTE_EXITSTATUS = 0x04000000  # macOS's <sys/event.h>


@dataclass(frozen=True, slots=True)
class Exit:
    """With neither field, the system would not say."""

    status: int | None = None
    signal: int | None = None

    @classmethod
    def of_posix(cls, code: int) -> Self:
        return cls(status=code) if code >= 0 else cls(signal=-code)

    @property
    def is_clean(self) -> bool:
        return self.status == 0

    @property
    def is_on_request(self) -> bool:
        """A shell reports a signal as 128 more than its number."""
        number = self.signal or (self.status or 0) - 128
        return number in (signal.SIGINT, signal.SIGTERM)

    def __str__(self) -> str:
        if self.signal is not None:
            return f"signal {self.signal}, {signal.strsignal(self.signal)}"
        return "an unknown status" if self.status is None else f"status {self.status}"


class ExitWatcher:
    """Watches any process on Linux or macOS, whoever its parent is."""

    def __init__(self, pid: int) -> None:
        self._process: psutil.Process | None = None
        self._pidfd: int | None = None
        self._queue: Any = None
        self._wait_status: int | None = None
        with suppress(psutil.Error, OSError, AttributeError):
            self._process = psutil.Process(pid)
            if host.name() == "darwin":
                self._queue = _queue_for(pid)
            else:
                self._pidfd = os.pidfd_open(pid)

    def is_alive(self) -> bool:
        return self._process is not None and is_alive(self._process)

    def status(self) -> int | None:
        """As subprocess gives it, once the process is dead, if the system will say."""
        for ask in self._ask_queue, self._ask_pidfd, self._ask_zombie:
            if self._wait_status is None:
                with suppress(OSError, IndexError):
                    self._wait_status = ask()
        return None if self._wait_status is None else os.waitstatus_to_exitcode(self._wait_status)

    def close(self) -> None:
        if self._pidfd is not None:
            os.close(self._pidfd)
        if self._queue is not None:
            self._queue.close()
        self._pidfd = self._queue = None

    def _ask_queue(self) -> int | None:
        return None if self._queue is None else int(self._queue.control(None, 1, 0)[0].data)

    def _ask_pidfd(self) -> int | None:
        import fcntl  # Windows has none, and needs Exit

        if self._pidfd is None:
            return None
        answer = fcntl.ioctl(self._pidfd, _PIDFD_GET_INFO, _PIDFD_INFO.pack(_PIDFD_INFO_EXIT, 0))
        mask, status = _PIDFD_INFO.unpack(answer)
        return int(status) if mask & _PIDFD_INFO_EXIT else None

    def _ask_zombie(self) -> int | None:
        if self._process is None or not self._process.is_running():
            return None
        fields = Path(f"/proc/{self._process.pid}/stat").read_bytes().rpartition(b")")[2].split()
        return int(fields[_STAT_EXIT_CODE])


def _queue_for(pid: int) -> Any:
    bsd: Any = select
    queue = bsd.kqueue()
    notes = bsd.KQ_NOTE_EXIT | _NOTE_EXITSTATUS
    queue.control([bsd.kevent(pid, bsd.KQ_FILTER_PROC, bsd.KQ_EV_ADD, notes)], 0)
    return queue
