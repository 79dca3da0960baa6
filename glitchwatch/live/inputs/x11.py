"""Keys and mouse on X11, from XInput's raw events, which pass the grabs that games make."""

import os
import struct
from contextlib import suppress
from typing import Any

from Xlib import XK, X, display, error
from Xlib.ext import ge, xinput

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.live.inputs.devices import KEYS, MOUSE, Change
from glitchwatch.system.x11 import connection, has_raw_events

_BUTTONS = {1: "Left", 2: "Middle", 3: "Right", 8: "Back", 9: "Forward"}
_WHEEL = {4: "Wheel up", 5: "Wheel down", 6: "Wheel left", 7: "Wheel right"}
_RAW_EVENTS = (
    xinput.RawKeyPressMask
    | xinput.RawKeyReleaseMask
    | xinput.RawButtonPressMask
    | xinput.RawButtonReleaseMask
    | xinput.RawMotionMask
)


class X11KeysAndMouse:
    """A lock screen or a password prompt may grab the keyboard, and leave the focus as it is."""

    def __init__(self) -> None:
        if not os.environ.get("DISPLAY"):
            raise GlitchwatchError("DISPLAY is not set. Set it to the game's display")
        self._names = {value: name[3:] for name, value in vars(XK).items() if name[:3] == "XK_"}
        self._focus: int | None = None
        self._has_left = False  # the focus, since it was last asked for
        with connection():
            self._display = display.Display()
            self._display.set_error_handler(lambda *_: None)  # any window can vanish
            if not has_raw_events(self._display):
                self.close()
                raise GlitchwatchError("this X server lacks XInput 2.1")
            self._root = self._display.screen().root
            self._unmapped = self._root.create_window(0, 0, 1, 1, 0, 0, X.InputOnly)
            self._root.xinput_select_events([(xinput.AllMasterDevices, _RAW_EVENTS)])
            self._is_taken = self._is_grabbed()  # the keyboard, from the window with the focus

    def close(self) -> None:
        with suppress(error.ConnectionClosedError, OSError):
            self._display.close()

    def focus(self) -> int | None:
        with connection():
            window = self._display.get_input_focus().focus
            if window in (X.PointerRoot, self._root):  # as with no window manager
                window = self._root.query_pointer().child
            handle: int | None = window.id if window else None
            if handle and handle != self._focus:
                window.change_attributes(event_mask=X.FocusChangeMask)
            if self._is_taken or not handle:
                self._is_taken = self._is_grabbed()
        self._focus, self._has_left = handle, False
        return None if self._is_taken else handle

    def read(self) -> list[Change]:
        changes = []
        with connection():
            for _ in range(self._display.pending_events()):
                event = self._display.next_event()
                if event.type == X.MappingNotify:
                    self._display.refresh_keyboard_mapping(event)
                elif event.type in (X.FocusIn, X.FocusOut):
                    self._follow_focus(event)
                elif event.type == ge.GenericEventCode and not (self._is_taken or self._has_left):
                    changes += self._changes(event)
        return changes

    def _follow_focus(self, event: Any) -> None:
        """A window that grabs the keyboard itself loses the focus, and gets it back at once."""
        if event.detail == X.NotifyInferior:
            return
        is_out = event.type == X.FocusOut
        if event.mode == X.NotifyNormal:
            self._has_left |= is_out
        elif event.mode == X.NotifyWhileGrabbed:
            self._is_taken = True
        else:
            self._is_taken = is_out and event.mode == X.NotifyGrab

    def _is_grabbed(self) -> bool:
        """A grab for an unmapped window always fails, and says whether there is another."""
        modes = X.GrabModeAsync, X.GrabModeAsync
        return bool(self._unmapped.grab_keyboard(False, *modes, X.CurrentTime) == X.AlreadyGrabbed)

    def _changes(self, event: Any) -> list[Change]:
        (code,) = struct.unpack_from("=I", event.data, 6)  # after device and time
        is_down = event.evtype in (xinput.RawKeyPress, xinput.RawButtonPress)
        if event.evtype in (xinput.RawKeyPress, xinput.RawKeyRelease):
            return [Change(KEYS, self._key_name(code), is_down)]
        if event.evtype == xinput.RawMotion:
            return [Change(MOUSE, "Move")]
        if code in _WHEEL:
            return [Change(MOUSE, _WHEEL[code])] * is_down
        return [Change(MOUSE, _BUTTONS.get(code, f"Button {code}"), is_down)]

    def _key_name(self, code: int) -> str:
        name: str = self._names.get(self._display.keycode_to_keysym(code, 0), f"Key {code}")
        return name[0].upper() + name[1:].replace("_", " ")
