"""A tree of processes on Windows: a Job Object, which the system ends when our handle closes."""

import ctypes
import errno
import os
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from ctypes import byref, c_int64, c_size_t, c_uint32, c_uint64, sizeof
from ctypes.wintypes import HANDLE

import psutil

from glitchwatch.system.processes.exits import Exit
from glitchwatch.system.processes.log import Log

_CREATE_SUSPENDED, _CREATE_NEW_PROCESS_GROUP = 0x4, 0x200  # the second keeps Ctrl-C from it
# With the second, a crash ends the game at once, where it would wait behind a dialog.
_KILL_ON_JOB_CLOSE, _DIE_ON_UNHANDLED_EXCEPTION = 0x2000, 0x400
_BREAKAWAY_OK = 0x800
_PROCESS_ID_LIST, _EXTENDED_LIMITS = 3, 9
_TO_WATCH = 0x100000 | 0x1000  # SYNCHRONIZE and PROCESS_QUERY_LIMITED_INFORMATION
_TO_ASSIGN = 0x100 | 0x1  # PROCESS_SET_QUOTA and PROCESS_TERMINATE
_WAIT_OBJECT_0 = 0
_MAX_PROCESSES = 1024
_KILL_S = 10.0
_DRAIN_S = 2.0


class _BasicLimits(ctypes.Structure):
    _fields_ = (
        ("user_times", c_int64 * 2),
        ("flags", c_uint32),
        ("working_sets", c_size_t * 2),
        ("active_processes", c_uint32),
        ("affinity", c_size_t),
        ("classes", c_uint32 * 2),
    )


class _ExtendedLimits(ctypes.Structure):
    _fields_ = (("basic", _BasicLimits), ("io", c_uint64 * 6), ("memory", c_size_t * 4))


class _ProcessIds(ctypes.Structure):
    _fields_ = (("assigned", c_uint32), ("listed", c_uint32), ("ids", c_size_t * _MAX_PROCESSES))


class JobTree:
    def __init__(
        self, command: Sequence[str] | str, environment: Mapping[str, str], log: Log
    ) -> None:
        self._kernel = ctypes.WinDLL("kernel32")  # type: ignore[attr-defined,unused-ignore]
        self._kernel.CreateJobObjectW.restype = self._kernel.OpenProcess.restype = HANDLE
        self._lock = threading.Lock()  # a handle must not be used once it is closed
        self._jobs: list[HANDLE] = []
        self._watched: dict[int, HANDLE] = {}
        self._outside_jobs: list[psutil.Process] = []  # followed, but in none of our jobs
        ours, theirs = os.pipe()
        self._reader = log.drain(ours)
        try:
            self._process = subprocess.Popen(
                command,
                shell=isinstance(command, str),
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=theirs,
                stderr=theirs,
                creationflags=_CREATE_SUSPENDED | _CREATE_NEW_PROCESS_GROUP,
            )
        finally:
            os.close(theirs)
        self.pid = self._process.pid
        if not self._assign_to_jobs(self.pid):  # before it can start anything
            self._process.kill()
            self.close()
            raise OSError(errno.EPERM, "Windows would not put it in a job")
        psutil.Process(self.pid).resume()

    def pids(self) -> set[int]:
        found = {process.pid for process in self._outside_jobs if process.is_running()}
        with self._lock:
            for job in self._jobs:
                ids = _ProcessIds()
                self._kernel.QueryInformationJobObject(
                    job, _PROCESS_ID_LIST, byref(ids), sizeof(ids), None
                )
                found.update(ids.ids[: ids.listed])
        return found

    def follow(self, process: psutil.Process) -> None:
        if process.pid not in self._watched:
            self._watched[process.pid] = HANDLE(self._kernel.OpenProcess(_TO_WATCH, 0, process.pid))
        if process.pid in self.pids():
            return
        processes = [process]
        with suppress(psutil.Error):
            processes += process.children(recursive=True)
        self._outside_jobs += [
            member for member in processes if not self._assign_to_jobs(member.pid)
        ]

    def exit_of(self, pid: int) -> Exit | None:
        if pid == self.pid:
            return None if (code := self._process.poll()) is None else Exit(code)
        if not (handle := self._watched[pid]).value:  # it runs as an administrator, and we do not
            return None if psutil.pid_exists(pid) else Exit()
        if self._kernel.WaitForSingleObject(handle, 0) != _WAIT_OBJECT_0:
            return None
        status = c_uint32()
        is_known = self._kernel.GetExitCodeProcess(handle, byref(status))
        return Exit(status.value if is_known else None)

    def close(self) -> None:
        for job in self._jobs:
            self._kernel.TerminateJobObject(job, 1)
        while self._outside_jobs:
            with suppress(psutil.Error):
                self._outside_jobs.pop().kill()
        deadline_s = time.monotonic() + _KILL_S
        while self.pids() and time.monotonic() < deadline_s:
            time.sleep(0.05)
        with self._lock:
            for handle in filter(None, [*self._jobs, *self._watched.values()]):
                self._kernel.CloseHandle(handle)
            self._jobs, self._watched = [], {}
        self._process.poll()
        self._reader.join(_DRAIN_S)

    def _assign_to_jobs(self, pid: int) -> bool:
        """A launcher may ask to start the game outside its job, and fails if it is refused.

        So it gets an inner job that may be left, inside one that may not.
        """
        if is_assigned := self._put_in_job(pid, _KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION):
            self._put_in_job(pid, _BREAKAWAY_OK | _DIE_ON_UNHANDLED_EXCEPTION)
        return is_assigned

    def _put_in_job(self, pid: int, flags: int) -> bool:
        """In a new job, since a process in its launcher's job can join only an empty one."""
        job = HANDLE(self._kernel.CreateJobObjectW(None, None))
        if not job:
            return False
        with self._lock:
            self._jobs.append(job)
        limits = _ExtendedLimits()
        limits.basic.flags = flags
        self._kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, byref(limits), sizeof(limits))
        if not (handle := HANDLE(self._kernel.OpenProcess(_TO_ASSIGN, 0, pid))):
            return False
        try:
            return bool(self._kernel.AssignProcessToJobObject(job, handle))
        finally:
            self._kernel.CloseHandle(handle)
