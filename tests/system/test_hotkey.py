"""X11 is real, with xdotool's keys. Windows and macOS are stand-ins."""

import ctypes
import os
import subprocess
import sys
from contextlib import closing
from ctypes import wintypes
from types import SimpleNamespace

import pytest
from Xlib import X

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system import host
from glitchwatch.system.hotkey import listener
from glitchwatch.system.hotkey.combination import KeyCombination
from glitchwatch.system.hotkey.listener import Listener
from tests.sdk.listener import wait_for

CHORD = KeyCombination.parse("ctrl+shift+f8")


def test_a_chord_is_read_in_any_spelling():
    assert str(KeyCombination.parse(" Shift + Control+F8")) == "Ctrl+Shift+F8"
    codes = [KeyCombination.parse(f"alt+{name}").key for name in ("m", "0", "f20")]
    assert [(key.virtual_key, key.mac_code) for key in codes] == [(77, 46), (48, 29), (0x83, 90)]


@pytest.mark.parametrize("text", ["", "ctrl", "ctrl+", "hyper+f8", "f8+f9", "f99", "m", "shift+m"])
def test_a_wrong_chord_is_explained(text):
    with pytest.raises(GlitchwatchError, match=r"like ctrl\+shift\+f8|whenever you type"):
        KeyCombination.parse(text)


def xdotool(*arguments):
    subprocess.run(["xdotool", *arguments], check=True)


def fires(keyboard, *arguments):
    xdotool(*arguments)
    keyboard._display.sync()
    return keyboard.pressed()


@pytest.mark.parametrize("grabbed", [False, True], ids=["focused", "grabbed"])
def test_x11_hears_the_chord_while_the_game_has_the_keyboard(desk, grabbed):
    game = desk.window("Game")
    game.set_input_focus(X.RevertToParent, X.CurrentTime)
    game.change_attributes(event_mask=X.KeyPressMask | X.FocusChangeMask)
    if grabbed:
        status = game.grab_keyboard(False, X.GrabModeAsync, X.GrabModeAsync, X.CurrentTime)
        assert status == X.GrabSuccess
    desk.x.sync()
    while desk.x.pending_events():
        desk.x.next_event()
    with closing(listener._open_keyboard(CHORD, print)) as keyboard:
        assert fires(keyboard, "key", "ctrl+shift+F8")
        assert not fires(keyboard, "key", "F8", "ctrl+F8", "ctrl+shift+F7", "Num_Lock", "Caps_Lock")
        assert desk.root.query_pointer().mask == X.Mod2Mask | X.LockMask
        assert fires(keyboard, "key", "Control_R+shift+F8")
        assert not fires(keyboard, "keydown", "w")
        assert not keyboard._down
        assert fires(keyboard, "keydown", "ctrl+shift+F8")
        assert not fires(keyboard, "sleep", "0.8")  # it repeats
    desk.x.sync()
    events = [desk.x.next_event() for _ in range(desk.x.pending_events())]
    assert X.KeyPress in (types := {event.type for event in events})
    assert X.FocusOut not in types


def test_x11_follows_a_change_of_layout(desk):
    xdotool("key", "x")  # makes its keyboard the one whose layout counts
    q, a = (desk.x.keysym_to_keycode(ord(letter)) for letter in "qa")
    with closing(listener._open_keyboard(KeyCombination.parse("ctrl+a"), print)) as keyboard:
        assert fires(keyboard, "key", f"ctrl+{a}")
        desk.x.change_keyboard_mapping(q, [(ord("a"), ord("A"))])
        desk.x.change_keyboard_mapping(a, [(ord("q"), ord("Q"))])
        desk.x.sync()
        assert not fires(keyboard, "key", f"ctrl+{a}")
        assert fires(keyboard, "key", f"ctrl+{q}")


def complaint(combination=CHORD):
    warnings = []
    with Listener(combination, lambda: None, warnings.append) as listening:
        wait_for(lambda: warnings)
    assert not listening.is_listening
    (text,) = warnings
    assert f"{combination} does not work" in text and "m still saves a clip" in text
    return text


def test_a_hotkey_that_x11_cannot_give_is_explained(desk, monkeypatch):
    assert "lacks that key" in complaint(KeyCombination.parse("f13"))
    monkeypatch.setattr(os, "environ", {})
    assert "DISPLAY is not set" in complaint()
    os.environ["XDG_SESSION_TYPE"] = "wayland"
    assert "Wayland" in complaint()


@pytest.fixture
def windows(monkeypatch):
    """Real C function pointers, so that ctypes converts every argument as it would."""
    state = SimpleNamespace(registered={}, messages=0, down=set(), asked=set())
    hwnd, number = wintypes.HWND, ctypes.c_int

    def register(window, id_, modifiers, key):
        if (modifiers, key) in state.registered.values():
            return 0
        state.registered[id_] = modifiers, key
        return 1

    def peek(message, window, first, last, remove):
        found = bool(state.messages and first <= 0x312 <= last)
        state.messages -= found and remove
        return found

    def key_state(key):
        state.asked.add(key)
        return -0x8000 if key in state.down else 1  # the low bit is about the past

    def export(function, *arguments, returns=number):
        return ctypes.CFUNCTYPE(returns, *arguments)(function)

    user32 = SimpleNamespace(
        RegisterHotKey=export(register, hwnd, number, number, number),
        UnregisterHotKey=export(lambda _, id_: bool(state.registered.pop(id_)), hwnd, number),
        PeekMessageW=export(peek, ctypes.POINTER(wintypes.MSG), hwnd, number, number, number),
        GetAsyncKeyState=export(key_state, number, returns=ctypes.c_short),
    )
    monkeypatch.setattr(ctypes, "WinDLL", lambda _, use_last_error: user32, raising=False)
    monkeypatch.setattr(ctypes, "get_last_error", lambda: 1409, raising=False)
    monkeypatch.setattr(host, "name", lambda: "win32")
    return state


@pytest.mark.parametrize(
    ("posted", "seen"), [(1, 1), (0, 1), (1, 0)], ids=["usual", "raw input", "administrator"]
)
def test_windows_hears_each_press_once(windows, posted, seen):
    keys = {0x11, 0x10, 0x77}
    with closing(listener._open_keyboard(CHORD, print)) as keyboard:
        assert list(windows.registered.values()) == [(0x4006, 0x77)]
        assert "another program has it" in complaint()
        for _ in range(2):
            windows.down = {0x77, ord("W")}
            assert not keyboard.pressed()
            windows.messages, windows.down = posted, keys if seen else set()
            assert [keyboard.pressed(), keyboard.pressed()] == [True, False]
    assert (windows.registered, windows.asked <= keys) == ({}, True)


def test_macos_hears_each_press_once_if_allowed(monkeypatch):
    state = SimpleNamespace(allowed=False, down={100}, flags=0x40100)
    quartz = SimpleNamespace(
        CGPreflightListenEventAccess=lambda: state.allowed,
        CGRequestListenEventAccess=lambda: state.allowed,
        CGEventSourceKeyState=lambda source, code: code in state.down,
        CGEventSourceFlagsState=lambda source: state.flags,
    )
    monkeypatch.setitem(sys.modules, "Quartz", quartz)
    monkeypatch.delitem(sys.modules, "glitchwatch.system.hotkey.quartz", raising=False)
    monkeypatch.setattr(host, "name", lambda: "darwin")
    assert "Input Monitoring" in complaint()
    state.allowed = True
    assert "no such key" in complaint(KeyCombination.parse("pause"))
    keyboard = listener._open_keyboard(CHORD, print)
    assert not keyboard.pressed()
    state.flags = 0x70100  # Control, Shift and Caps Lock
    assert [keyboard.pressed(), keyboard.pressed()] == [True, False]
