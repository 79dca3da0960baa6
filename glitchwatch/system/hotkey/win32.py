"""The hotkey on Windows.

It is both registered and polled. Games that take raw input can switch registered hotkeys off, and
polling is blind while a game that runs as administrator has the focus.
"""

import ctypes
import time
from ctypes import byref, wintypes

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system.hotkey.combination import KeyCombination

_POLL_S = 0.02  # a quick tap lasts 50 ms
_ID = 1
_FLAGS = {"alt": 1, "ctrl": 2, "shift": 4, "super": 8}
_VIRTUAL_KEYS = {"alt": (0x12,), "ctrl": (0x11,), "shift": (0x10,), "super": (0x5B, 0x5C)}
_MOD_NOREPEAT = 0x4000
_WM_HOTKEY = 0x312
_PM_REMOVE = 1
_DOWN = 0x8000
_ERROR_HOTKEY_ALREADY_REGISTERED = 1409


class Win32Keyboard:
    def __init__(self, combination: KeyCombination) -> None:
        self._user32 = ctypes.WinDLL("user32", use_last_error=True)  # type: ignore[attr-defined,unused-ignore]
        self._parts = [
            (combination.key.virtual_key,),
            *(_VIRTUAL_KEYS[name] for name in combination.modifiers),
        ]
        self._was_down = False
        flags = sum(_FLAGS[name] for name in combination.modifiers) | _MOD_NOREPEAT
        self._take_message()  # which gives this thread the queue that the hotkey is posted to
        if not self._user32.RegisterHotKey(None, _ID, flags, combination.key.virtual_key):
            code = ctypes.get_last_error()  # type: ignore[attr-defined,unused-ignore]
            taken = code == _ERROR_HOTKEY_ALREADY_REGISTERED
            cause = "another program has it" if taken else f"Windows refuses it (error {code})"
            raise GlitchwatchError(f"{cause}. Give --hotkey another")

    def close(self) -> None:
        self._user32.UnregisterHotKey(None, _ID)

    def pressed(self) -> bool:
        time.sleep(_POLL_S)
        posted = False
        while self._take_message():
            posted = True
        was_down = self._was_down
        self._was_down = all(
            any(self._user32.GetAsyncKeyState(key) & _DOWN for key in keys) for keys in self._parts
        )
        return (posted or self._was_down) and not was_down

    def _take_message(self) -> bool:
        message = byref(wintypes.MSG())
        return bool(self._user32.PeekMessageW(message, None, _WM_HOTKEY, _WM_HOTKEY, _PM_REMOVE))
