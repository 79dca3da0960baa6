"""Staying awake and the lock: a real X server, and stand-ins for each system's own parts."""

import contextlib
import ctypes
import os
import struct
import sys
from ctypes import CFUNCTYPE, POINTER, c_int, c_uint32, c_void_p
from types import SimpleNamespace

import pytest
from Xlib import X, Xatom

from glitchwatch.system import host
from glitchwatch.system.presence import keep_awake, linux
from glitchwatch.system.presence.keep_awake import KeepAwake, open_session
from tests.capture.desk import Desk
from tests.daemon.rig import until

INHIBITOR = 'echo "$@" >"$0.held"; cat; rm "$0.held"'


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    def write(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
        return tmp_path / f"{name}.held"

    return write


def holds(path, words):
    return until(lambda: path.exists() and words in path.read_text())


def test_linux_heeds_the_saver_and_only_its_own_desktops_lock(
    x_display, program, tmp_path, monkeypatch
):
    monkeypatch.setenv("DISPLAY", x_display)
    monkeypatch.setenv("XDG_CURRENT_DESKTOP", "ubuntu:GNOME")
    monkeypatch.setattr(linux, "SYSTEMD", tmp_path)
    logind, gnome = (program(name, INHIBITOR) for name in ("systemd-inhibit", linux._GNOME[0]))
    program("loginctl", "echo LockedHint=yes")
    desk = Desk(x_display)
    with contextlib.closing(open_session()) as session:
        assert not session.poll()
        desk.x.force_screen_saver(X.ScreenSaverActive)
        desk.x.sync()
        assert session.poll()
        monkeypatch.setattr(linux, "_RESET_SAVER_S", 0)
        assert not session.poll()
    desk.root.change_property(desk.x.get_atom("XFree86_VT"), Xatom.INTEGER, 32, [2])
    desk.x.sync()
    with contextlib.closing(open_session()) as session:
        assert holds(logind, "--what=idle:sleep") and holds(gnome, "idle:suspend")
        assert session.poll() and session.failure() is None
        program("loginctl", "echo LockedHint=no")
        assert not session.poll()
    assert not logind.exists() and not gnome.exists()


def test_a_pc_that_cannot_be_kept_awake_is_told_of(program, tmp_path, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    monkeypatch.setattr(linux, "SYSTEMD", tmp_path)
    monkeypatch.setattr(keep_awake, "_POLL_S", 0.02)
    program("systemd-inhibit", "exit 1")
    warnings = []
    with KeepAwake(warnings.append):
        assert "systemd-inhibit ended with status 1" in until(lambda: warnings)[0]


def test_windows_is_held_awake_and_asked_for_its_lock(monkeypatch):
    states, freed, info = [], [], ctypes.create_string_buffer(232)

    @CFUNCTYPE(c_int, c_void_p, c_uint32, c_int, c_void_p, POINTER(c_uint32))
    def query(server, session, which, out, size):
        c_void_p.from_address(out).value, size[0] = ctypes.addressof(info), len(info)
        return (server, session, which) == (None, 0xFFFFFFFF, 25)

    hold = CFUNCTYPE(c_uint32, c_uint32)(lambda state: states.append(state) or 0x80000000)
    free = CFUNCTYPE(None, c_void_p)(freed.append)
    libraries = {
        "kernel32": SimpleNamespace(SetThreadExecutionState=hold),
        "wtsapi32": SimpleNamespace(WTSQuerySessionInformationW=query, WTSFreeMemory=free),
    }
    monkeypatch.setattr(ctypes, "WinDLL", libraries.get, raising=False)
    monkeypatch.setattr(host, "name", lambda: "win32")
    with contextlib.closing(open_session()) as session:
        for number, flags, is_locked in (2, 1, False), (2, 0, True), (2, -1, False), (0, 0, False):
            struct.pack_into("I4xIii", info, 0, 1, number, 0, flags)
            assert (session.poll(), session.failure()) == (is_locked, None)
    assert (states, freed) == ([0x80000003, 0x80000000], [ctypes.addressof(info)] * 4)


def test_macos_is_caffeinated_and_asked_for_its_lock(program, monkeypatch):
    facts, held = {"kCGSSessionOnConsoleKey": True}, program("caffeinate", INHIBITOR)
    quartz = SimpleNamespace(CGSessionCopyCurrentDictionary=lambda: facts)
    monkeypatch.setitem(sys.modules, "Quartz", quartz)
    objc = SimpleNamespace(autorelease_pool=contextlib.nullcontext)
    monkeypatch.setitem(sys.modules, "objc", objc)
    monkeypatch.setattr(host, "name", lambda: "darwin")
    with contextlib.closing(open_session()) as session:
        assert holds(held, "-d -i") and not session.poll()
        facts["CGSSessionScreenIsLocked"] = True
        assert session.poll()
    assert not held.exists()
