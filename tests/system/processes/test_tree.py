"""Trees of real processes. Windows' jobs and macOS's queues are stand-ins over them."""

import ctypes
import os
import select
import shutil
import signal
import struct
import subprocess
from contextlib import closing, suppress
from ctypes import c_int, c_uint32, c_void_p
from types import SimpleNamespace

import psutil
import pytest

from glitchwatch.system import host
from glitchwatch.system.processes import exits, posix, subreaper, tree, win32
from glitchwatch.system.processes.exits import Exit, ExitWatcher
from glitchwatch.system.processes.finder import ProcessFinder
from glitchwatch.system.processes.log import Log
from tests.daemon.rig import until
from tests.soak.rig import is_gone, is_written


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: closing(tree.start(line, dict(os.environ), Log(tmp_path / "log")))


def test_a_keeper_that_was_killed_leaves_nothing_either(start):
    with start("(setsid sh -c 'echo $$ >daemon; exec sleep 600' &); sleep 600") as running:
        until(lambda: is_written("daemon"))
        members = [psutil.Process(pid) for pid in running.pids()]
        running._subreaper.kill()
    assert is_gone("daemon") and not any(map(subreaper.is_alive, members))


def test_a_game_that_a_running_client_started_is_followed_and_the_client_spared(start, tmp_path):
    shutil.copy(shutil.which("sleep"), tmp_path / "stored")
    with subprocess.Popen(["sh"], stdin=subprocess.PIPE, bufsize=0) as client:
        search = ProcessFinder("stored")
        with start("true") as running:
            client.stdin.write(b"./stored 600 & echo $! >game\n")
            game = until(lambda: search.next(running))
            running.follow(game)
            assert game.pid in running.pids() and search.next(running) is None
        assert not subreaper.is_alive(game) and client.poll() is None


@pytest.mark.parametrize(("ending", "status"), [("exit 0", 0), ("kill -SEGV $$", -signal.SIGSEGV)])
def test_the_status_of_anothers_child_is_read_before_and_after_it_is_collected(ending, status):
    with subprocess.Popen(["sh", "-c", f"read x; {ending}"], stdin=subprocess.PIPE) as child:
        early, late = ExitWatcher(child.pid), ExitWatcher(child.pid)
        child.stdin.close()
        until(lambda: not early.is_alive())
        assert early.status() == status
    kernel = tuple(map(int, os.uname().release.split("-")[0].split(".")[:2]))
    assert late.status() == (status if kernel >= (6, 15) else None)
    early.close()
    late.close()


def test_a_status_that_cannot_be_had_is_unknown_and_not_0(start, monkeypatch):
    monkeypatch.setattr(ExitWatcher, "status", lambda _: None)
    monkeypatch.setattr(posix, "_REAP_S", 0)
    with start("sleep 600") as running, subprocess.Popen(["sleep", "600"]) as other:
        running.follow(psutil.Process(other.pid))
        other.kill()
        assert until(lambda: running.exit_of(other.pid)) == Exit()


def test_macos_gives_the_status_through_a_queue(monkeypatch):
    asked = []

    def control(changes, most, timeout=None):
        asked.extend(changes or [])
        return [SimpleNamespace(data=3 << 8)][:most]

    queue = SimpleNamespace(control=control, close=lambda: asked.append("closed"))
    names = {"KQ_FILTER_PROC": -5, "KQ_EV_ADD": 1, "KQ_NOTE_EXIT": 0x80000000}
    for name, value in (names | {"kqueue": lambda: queue, "kevent": lambda *each: each}).items():
        monkeypatch.setattr(select, name, value, raising=False)
    monkeypatch.setattr(host, "name", lambda: "darwin")
    with closing(exits.ExitWatcher(os.getpid())) as watcher:
        assert watcher.status() == 3
    assert asked == [(os.getpid(), -5, 1, 0x84000000), "closed"]


class Kernel32:
    """Real C function pointers, which read the structures at the offsets that Windows does."""

    def __init__(self):
        self.handles, self.flags, self.count = {}, [], 1 << 40  # too wide for a C int
        for name, types in {
            "CreateJobObjectW": (c_void_p, c_void_p, c_void_p),
            "OpenProcess": (c_void_p, c_uint32, c_int, c_uint32),
            "SetInformationJobObject": (c_int, c_void_p, c_int, c_void_p, c_uint32),
            "QueryInformationJobObject": (c_int, c_void_p, c_int, c_void_p, c_uint32, c_void_p),
            "AssignProcessToJobObject": (c_int, c_void_p, c_void_p),
            "TerminateJobObject": (c_int, c_void_p, c_uint32),
            "WaitForSingleObject": (c_uint32, c_void_p, c_uint32),
            "GetExitCodeProcess": (c_int, c_void_p, c_void_p),
            "CloseHandle": (c_int, c_void_p),
        }.items():
            setattr(self, name, ctypes.CFUNCTYPE(*types)(getattr(self, name)))

    def open(self, thing):
        self.count += 4
        self.handles[self.count] = thing
        return self.count

    def members(self, job):
        for process in list(self.handles[job]):
            with suppress(psutil.Error):
                self.handles[job].update(process.children(recursive=True))
        return list(filter(subreaper.is_alive, self.handles[job]))

    def CreateJobObjectW(self, *_):
        return self.open(set())

    def OpenProcess(self, _access, _inherit, pid):
        return self.open(psutil.Process(pid))

    def SetInformationJobObject(self, _job, which, limits, size):
        self.flags.append((which, size, c_uint32.from_address(limits + 16).value))
        return 1

    def QueryInformationJobObject(self, job, which, out, _size, _):
        pids = [process.pid for process in self.members(job)] * (which == 3)
        data = struct.pack(f"II{len(pids)}Q", len(pids), len(pids), *pids)
        return bool(ctypes.memmove(out, data, len(data)))

    def AssignProcessToJobObject(self, job, process):
        self.handles[job].add(self.handles[process])
        return 1

    def TerminateJobObject(self, job, _):
        for process in self.members(job):
            process.kill()
        return 1

    def WaitForSingleObject(self, process, _):
        return 258 * subreaper.is_alive(self.handles[process])

    def GetExitCodeProcess(self, _, out):
        c_uint32.from_address(out).value = 0xC0000005
        return 1

    def CloseHandle(self, handle):
        return self.handles.pop(handle) is not None


def test_windows_confines_the_game_before_it_runs(start, monkeypatch):
    kernel, popen = Kernel32(), subprocess.Popen

    def create_process(line, creationflags, **options):
        assert creationflags & 0x4
        process = popen(f"kill -STOP $$; {line}", **options)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        return process

    monkeypatch.setattr(host, "name", lambda: "win32")
    monkeypatch.setattr(ctypes, "WinDLL", {"kernel32": kernel}.get, raising=False)
    monkeypatch.setattr(win32.subprocess, "Popen", create_process)
    line = "echo hello; sleep 600 & echo $! >helper; wait"
    with popen(["sleep", "600"]) as stranger, start(line) as running:
        until(lambda: is_written("helper"))
        running.follow(psutil.Process(stranger.pid))
        assert (len(running.pids()), running.exit_of(stranger.pid)) == (3, None)
        stranger.kill()
        assert until(lambda: running.exit_of(stranger.pid)) == Exit(0xC0000005)
        assert running.exit_of(running.pid) is None
    assert is_gone("helper") and not kernel.handles
    assert kernel.flags == [(9, 144, 0x2400), (9, 144, 0xC00)] * 2
