"""A worker process, which answers each request with one reply and is idle in between.

Dask's workers import this, so it needs only the standard library.
"""

import os
import signal
import struct
import subprocess
import sys
import tempfile
import threading
import weakref
from contextlib import suppress
from typing import IO, Any

WORKER_MODULE = "glitchwatch.scanning.archive"  # run as a program

_LENGTH = struct.Struct("<Q")
_REPLY_TIMEOUT_S = 300  # a worker replies about once a second, so by now it has hung
_EXIT_WAIT_S = 5
_STDERR_TAIL_BYTES = 300
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class WorkerLost(Exception):
    """The text says how, as in "it was killed by SIGSEGV"."""


def send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(_LENGTH.pack(len(message)))
    pipe.write(message)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    return _read(pipe, *_LENGTH.unpack(_read(pipe, _LENGTH.size)))


def _read(pipe: IO[bytes], size_bytes: int) -> bytes:
    data = pipe.read(size_bytes)
    if len(data) < size_bytes:
        raise EOFError
    return data


class WorkerProcess:
    """The process ends when this is closed or forgotten, and when its parent dies.

    It is a fresh interpreter, not multiprocessing's: a Dask worker is a daemonic process, which
    multiprocessing forbids to have children.
    """

    def __init__(self, module: str) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env={**os.environ, **_ONE_THREAD, "PYTHONPATH": os.pathsep.join(sys.path)},
            # Ctrl-C is for the parent, which then ends its workers.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._hung = False
        self.close = weakref.finalize(self, _end, self._process, self._errors)

    def __reduce__(self) -> tuple[Any, ...]:
        # Dask moves results off a worker that retires. The process cannot follow.
        return _LostProcess, ()

    def exchange(self, request: bytes) -> bytes:
        assert self._process.stdin and self._process.stdout
        watchdog = threading.Timer(_REPLY_TIMEOUT_S, self._kill_hung)
        watchdog.daemon = True
        watchdog.start()
        try:
            send(self._process.stdin, request)
            return receive(self._process.stdout)
        except (EOFError, OSError, ValueError):  # the last is from a pipe closed meanwhile
            reason = self._exit_reason()
            self.close()
            raise WorkerLost(reason) from None
        finally:
            watchdog.cancel()

    def _kill_hung(self) -> None:
        self._hung = True
        self._process.kill()

    def _exit_reason(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_WAIT_S)
        status = self._process.returncode
        if self._hung or status is None:
            return "it stopped responding"
        if status < 0:
            names = {number.value: number.name for number in signal.Signals}
            return f"it was killed by {names.get(-status, f'signal {-status}')}"
        return f"it exited with status {status}{self._stderr_tail()}"

    def _stderr_tail(self) -> str:
        with suppress(OSError, ValueError, IndexError):
            self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - _STDERR_TAIL_BYTES))
            return ": " + self._errors.read().decode(errors="replace").strip().splitlines()[-1]
        return ""


class _LostProcess:
    def exchange(self, request: bytes) -> bytes:
        raise WorkerLost("it left the cluster")


def _end(process: subprocess.Popen[bytes], errors: IO[bytes]) -> None:
    process.kill()  # it writes nothing, so it has nothing to finish
    with suppress(subprocess.TimeoutExpired):  # stuck on a network drive
        process.wait(_EXIT_WAIT_S)
        for file in filter(None, (process.stdin, process.stdout, errors)):
            with suppress(OSError):
                file.close()
