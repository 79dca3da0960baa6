"""Runs a process, and reads what it uses from outside."""

import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import IO, Any

import psutil

from glitchwatch.core.errors import GlitchwatchError

GLITCHWATCH = sys.executable, "-m", "glitchwatch"
BASELINES = sys.executable, "-m", "glitchwatch.doctor.benchmark.baselines"
# It keeps frames for as long as a daemon does, so a sender goes through as many slots.
RECEIVER = *BASELINES, "receive", "12"

_TIMEOUT_S = 300.0
_SAMPLE_S = 0.05


@dataclass(frozen=True, slots=True)
class Usage:
    time_s: float
    cpu_s: float
    memory_bytes: int  # resident
    threads: int
    handles: int

    def cpu_share_since(self, earlier: "Usage") -> float:
        return (self.cpu_s - earlier.cpu_s) / (self.time_s - earlier.time_s)


class Child:
    def __init__(self, process: "subprocess.Popen[bytes]", errors: IO[bytes]) -> None:
        self.peak_bytes, self.last_cpu_s = 0, 0.0  # these outlast it
        self._started_s = time.perf_counter()
        self._process, self._errors = process, errors
        self._seen = psutil.Process(process.pid)
        self._lines: SimpleQueue[bytes | None] = SimpleQueue()
        self.threads = [threading.Thread(target=job) for job in (self._read, self._sample)]

    @property
    def age_s(self) -> float:
        return time.perf_counter() - self._started_s

    def usage(self) -> Usage:
        try:
            processes = self._processes()
            return Usage(
                time.perf_counter(),
                _cpu_s(processes),
                sum(each.memory_info().rss for each in processes),
                sum(each.num_threads() for each in processes),
                sum(_handles(each) for each in processes),
            )
        except psutil.Error:
            raise self._failure("ended early") from None

    def event(self, name: str, unless_ended: "Child | None" = None) -> dict[str, Any]:
        """Waits for the JSON line whose `event` has this name."""
        deadline_s = time.monotonic() + _TIMEOUT_S
        while time.monotonic() < deadline_s:
            if unless_ended and unless_ended._process.poll() is not None:
                raise unless_ended._failure("ended early")
            with suppress(Empty):
                if (line := self._lines.get(timeout=0.5)) is None:
                    break
                if line.startswith(b"{") and (fields := json.loads(line)).get("event") == name:
                    return dict(fields)
        raise self._failure(f"never said '{name}'")

    def wait(self, *good_codes: int) -> float:
        """Its wall time."""
        code, wall_s = self._process.wait(), self.age_s
        if code not in (0, *good_codes):
            raise self._failure(f"exited {code}")
        return wall_s

    def stop(self) -> None:
        """Ask it to end. On Windows that kills it."""
        self._process.terminate()

    def kill(self) -> None:
        if self._process.poll() is None:
            with suppress(psutil.Error):
                for each in self._seen.children(recursive=True):
                    each.kill()
            self._process.kill()
        self._process.wait()

    def _processes(self) -> list[psutil.Process]:
        # On Windows, a virtual environment's python.exe only launches the real one.
        return [self._seen, *(self._seen.children() if psutil.WINDOWS else ())]

    def _read(self) -> None:
        for line in self._process.stdout or ():
            self._lines.put(line)
        self._lines.put(None)

    def _sample(self) -> None:
        with suppress(psutil.Error):
            while self._process.returncode is None:
                processes = self._processes()
                self.last_cpu_s = _cpu_s(processes)
                now_bytes = sum(each.memory_info().rss for each in processes)
                self.peak_bytes = max(self.peak_bytes, now_bytes)
                time.sleep(_SAMPLE_S)

    def _failure(self, what: str) -> GlitchwatchError:
        self._errors.seek(0)
        said = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        return GlitchwatchError(f"A measured process {what}. It last said: {said or 'nothing'}")


@contextmanager
def started(command: Sequence[object], env: Mapping[str, str] | None = None) -> Iterator[Child]:
    """It is killed on leaving, if it has not ended."""
    words, pipe = [str(word) for word in command], subprocess.PIPE
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(words, -1, None, subprocess.DEVNULL, pipe, errors, env=env) as process,
    ):
        child = Child(process, errors)
        for thread in child.threads:
            thread.start()
        try:
            yield child
        finally:
            child.kill()
            for thread in child.threads:
                thread.join()


def timed(command: Sequence[object], *good_codes: int) -> tuple[float, int]:
    """A command's wall seconds, and its peak memory in bytes."""
    with started(command) as child:
        return child.wait(*good_codes), child.peak_bytes


def _cpu_s(processes: list[psutil.Process]) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in processes)


def _handles(process: Any) -> int:
    return int(process.num_handles() if psutil.WINDOWS else process.num_fds())
