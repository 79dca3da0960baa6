"""X11 is real, with xdotool's input. Pads are stand-ins that speak the systems' own structures."""

import ctypes
import os
import struct
import subprocess
from contextlib import ExitStack, closing
from types import SimpleNamespace

import psutil
import pytest
from Xlib import X, display

from glitchwatch.capture.screen.geometry import DesktopWindow
from glitchwatch.capture.source import MonitorSource, WindowSource
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.live.inputs import game_focus, linux_pads, recorder, win32_pads
from glitchwatch.runs.timeline.input_history import InputHistory
from tests.daemon.rig import until

GRAB = False, X.GrabModeAsync, X.GrabModeAsync, X.CurrentTime


class Player:
    def __init__(self, desk, stack):
        self.desk, self.history = desk, InputHistory()
        self.game, self.mail = desk.window("Game"), desk.window("Mail", (300, 30, 200, 100))
        self.input = recorder.FocusedInput(lambda one: one.title == "Game", self.history, stack)

    def focus(self, window):
        window.set_input_focus(X.RevertToParent, X.CurrentTime)
        self.desk.x.sync()

    def poll(self):
        for _ in range(2):
            self.input._keys._display.sync()
            self.input.poll()

    def do(self, words, polls=True):
        subprocess.run(["xdotool", *words.split()], check=True)
        if polls:
            self.poll()

    def names(self):
        return [press.name for press in self.history.between(0, 2**62)]


@pytest.fixture
def player(desk, monkeypatch, tmp_path):
    monkeypatch.setattr(recorder, "_STALL_S", 1e6)
    monkeypatch.setattr(linux_pads, "DEVICES", tmp_path)
    with ExitStack() as stack:
        yield Player(desk, stack)


def test_only_what_goes_to_the_game_is_recorded(player):
    player.do("mousemove 50 50")  # with no window manager, the focus follows the pointer
    player.do("key a")
    player.focus(player.mail)
    player.do("key s e c")
    player.do("key r", polls=False)
    player.focus(player.game)
    player.poll()
    player.do("key shift+Up mousemove_relative 3 3 mousemove_relative 3 3 click 1 click 4")
    player.focus(player.mail)
    player.do("key e", polls=False)
    player.focus(player.game)
    player.poll()
    player.do("keydown w")
    player.focus(player.mail)
    player.do("key t")
    assert player.names() == ["A", "Shift L", "Up", "Move", "Left", "Wheel up", "W"]
    assert player.history.between(0, 2**62)[-1].to_ns < 2**62


def test_a_lock_screens_grab_stops_it_and_the_games_own_does_not(player, x_display):
    player.focus(player.game)
    player.poll()
    player.game.grab_keyboard(*GRAB)
    player.do("key a")
    player.desk.x.ungrab_keyboard(X.CurrentTime)
    player.desk.x.sync()
    with closing(display.Display(x_display)) as lock_screen:
        assert lock_screen.screen().root.grab_keyboard(*GRAB) == X.GrabSuccess
        player.do("key s e c")
        player.game.destroy()
        player.focus(player.desk.window("Game"))  # a soak has started it again
        player.poll()
        player.do("key r e t")
        lock_screen.ungrab_keyboard(X.CurrentTime)
        lock_screen.sync()
    player.poll()
    player.do("key b")
    assert player.names() == ["A", "B"]


def test_a_failure_is_told_and_ends_nothing(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    told = []
    with recorder.InputRecorder(bool, InputHistory(), told.append):
        assert "DISPLAY is not set" in until(lambda: told)[0].text


def test_the_game_is_known_by_its_process_and_never_by_a_title_alone():
    ours = DesktopWindow(1, "Quest", "", os.getpid())
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        browser = DesktopWindow(2, "Quest wiki", "", child.pid)
        assert game_focus.started_by_us(browser) and not game_focus.started_by_us(ours)
        by_window = game_focus.shown_by(WindowSource(ours, "quest"))
        by_name = game_focus.choose_game(False, f"C:\\{psutil.Process().name().upper()}.exe", None)
        for is_game in by_window, by_name:
            assert is_game(DesktopWindow(3, "Quest 2", "", os.getpid()))
            assert not is_game(browser) and not is_game(DesktopWindow(4, "Quest", "", None))
    assert game_focus.choose_game(False, None, by_window) is None
    with pytest.raises(GlitchwatchError, match="--inputs-of"):
        game_focus.choose_game(True, None, game_focus.shown_by(MonitorSource(1)))


def said(changes):
    return [(change.name, change.is_down) for change in changes]


def test_a_linux_pad_is_read_until_it_is_unplugged(tmp_path, monkeypatch):
    monkeypatch.setattr(linux_pads, "DEVICES", tmp_path)
    os.mkfifo(tmp_path / "js0")
    at_rest = [(0, 0x81, 0), (0, 0x82, 0), (-32767, 0x82, 2)]
    played = [(1, 1, 0), (0, 1, 0), (-900, 2, 0), (-30000, 2, 0), (30000, 2, 0), (0, 2, 2)]
    with closing(linux_pads.LinuxPads()) as pads:
        with (tmp_path / "js0").open("rb+", buffering=0) as device:
            device.write(b"".join(struct.pack("IhBB", 0, *event) for event in at_rest))
            assert pads.read() == pads.read() == []
            device.write(b"".join(struct.pack("IhBB", 0, *event) for event in played))
            assert said(pads.read()) == [
                *[("Button 0", True), ("Button 0", False), ("Axis 0 -", True)],
                *[("Axis 0 +", True), ("Axis 0 -", False), ("Axis 2 +", True)],
            ]
        assert said(pads.read()) == [("Axis 0 +", False), ("Axis 2 +", False)]


def test_an_xinput_pad_is_read_until_it_is_unplugged(monkeypatch):
    states = {1: struct.pack("<IHBBhhhh", 7, 0x1001, 0, 255, 900, 32767, -32768, 0)}

    def get_state(pad, state):
        state.raw = states.get(pad, b"")
        return 0 if pad in states else 1167  # ERROR_DEVICE_NOT_CONNECTED

    xinput = SimpleNamespace(XInputGetState=get_state)
    monkeypatch.setattr(ctypes, "WinDLL", lambda _: xinput, raising=False)
    pads = win32_pads.Win32Pads()
    held = "A", "D-pad up", "Left stick up", "RT", "Right stick left"
    assert (said(pads.read()), pads.read()) == ([(f"Pad 2 {name}", True) for name in held], [])
    states.clear()
    assert said(pads.read()) == [(f"Pad 2 {name}", False) for name in held]
