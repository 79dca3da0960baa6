"""The hotkey on X11, from XInput's raw events.

A key grab would not do: it is dead while a game grabs the keyboard, depends on NumLock, and takes
the focus for a moment, at which many games pause.
"""

import os
import select
import struct
from contextlib import suppress

from Xlib import XK, X, display, error
from Xlib.ext import ge, xinput

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system.hotkey.combination import KeyCombination
from glitchwatch.system.x11 import connection, has_raw_events
from glitchwatch.system.xwayland import is_xwayland

_WAIT_S = 0.1
_KEYSYMS = {"ctrl": "Control", "alt": "Alt", "shift": "Shift", "super": "Super"}


class X11Keyboard:
    def __init__(self, combination: KeyCombination) -> None:
        if not os.environ.get("DISPLAY"):
            raise GlitchwatchError("DISPLAY is not set")
        self._combination = combination
        self._down: set[int] = set()  # of the combination's own keys only
        with connection():
            self._display = display.Display()
            try:
                self._find_keys()
                self._subscribe()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        with suppress(error.ConnectionClosedError, OSError):
            self._display.close()

    def is_xwayland(self) -> bool:
        return is_xwayland(self._display)

    def pressed(self) -> bool:
        found = False
        with connection():
            if not self._display.pending_events():
                select.select([self._display], [], [], _WAIT_S)
            while self._display.pending_events():
                event = self._display.next_event()
                if event.type == X.MappingNotify:
                    self._display.refresh_keyboard_mapping(event)
                    self._find_keys()
                elif event.type == ge.GenericEventCode:
                    (code,) = struct.unpack_from("=I", event.data, 6)  # after device and time
                    found |= self._note(code, event.evtype == xinput.RawKeyPress)
        return found

    def _note(self, code: int, is_press: bool) -> bool:
        if not is_press:
            self._down.discard(code)
        elif code not in self._down and any(code in codes for codes in self._parts):
            self._down.add(code)
            return code in self._parts[0] and all(codes & self._down for codes in self._parts)
        return False

    def _find_keys(self) -> None:
        sides = [
            (f"{_KEYSYMS[name]}_L", f"{_KEYSYMS[name]}_R") for name in self._combination.modifiers
        ]
        self._parts = [self._codes(*names) for names in [(self._combination.key.keysym,), *sides]]

    def _codes(self, *names: str) -> set[int]:
        keysyms = map(XK.string_to_keysym, names)
        return {code for keysym in keysyms for code, _ in self._display.keysym_to_keycodes(keysym)}

    def _subscribe(self) -> None:
        if not all(self._parts):
            raise GlitchwatchError("this keyboard layout lacks that key. Give --hotkey another")
        if not has_raw_events(self._display):
            raise GlitchwatchError("this X server lacks XInput 2.1")
        mask = xinput.RawKeyPressMask | xinput.RawKeyReleaseMask
        self._display.screen().root.xinput_select_events([(xinput.AllDevices, mask)])
        self._display.sync()
