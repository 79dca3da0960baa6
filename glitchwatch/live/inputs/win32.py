"""Keys and mouse on Windows, from Raw Input. Unlike a hook, it cannot delay the game's input."""

import ctypes
import struct
from collections.abc import Iterator
from ctypes import byref, wintypes

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.live.inputs.devices import KEYS, MOUSE, Change

_HWND_MESSAGE = -3
_GENERIC_DESKTOP, _USAGE_MOUSE, _USAGE_KEYBOARD = 1, 2, 6
_RIDEV_INPUTSINK = 0x100
_WM_INPUT = 0xFF
_PM_REMOVE = 1
_RID_INPUT = 0x10000003
_RIM_TYPEMOUSE, _RIM_TYPEKEYBOARD = 0, 1
_RI_KEY_BREAK, _RI_KEY_E0 = 1, 2
_VK_FAKE = 0xFF  # the other half of an escaped sequence
_MAPVK_VK_TO_VSC = 0
_RI_MOUSE_WHEEL, _RI_MOUSE_HWHEEL = 0x400, 0x800
_BUTTONS = "Left", "Right", "Middle", "Back", "Forward"  # each has a flag for down, then for up

_HEADER = struct.Struct("IIPP")  # RAWINPUTHEADER
_KEYBOARD = struct.Struct("HHHH")  # of RAWKEYBOARD: MakeCode, Flags, Reserved, VKey
_MOUSE = struct.Struct("HxxHhIii")  # of RAWMOUSE: usFlags, the buttons' three, lLastX, lLastY
_MAX_MESSAGES = 1000  # at each read


class _RawInputDevice(ctypes.Structure):
    _fields_ = (
        ("usUsagePage", wintypes.USHORT),
        ("usUsage", wintypes.USHORT),
        ("dwFlags", wintypes.DWORD),
        ("hwndTarget", wintypes.HWND),
    )


class Win32KeysAndMouse:
    def __init__(self) -> None:
        self._user32 = user32 = ctypes.WinDLL("user32", use_last_error=True)  # type: ignore[attr-defined,unused-ignore]
        user32.CreateWindowExW.restype = user32.GetForegroundWindow.restype = wintypes.HWND
        parent = wintypes.HWND(_HWND_MESSAGE)
        handle = user32.CreateWindowExW(0, "STATIC", None, 0, 0, 0, 0, 0, parent, None, None, None)
        self._window = wintypes.HWND(handle)
        usages = _USAGE_MOUSE, _USAGE_KEYBOARD
        devices = (_RawInputDevice * 2)(
            *(
                _RawInputDevice(_GENERIC_DESKTOP, usage, _RIDEV_INPUTSINK, handle)
                for usage in usages
            )
        )
        size_bytes = ctypes.sizeof(_RawInputDevice)
        if not (handle and user32.RegisterRawInputDevices(devices, len(devices), size_bytes)):
            code = ctypes.get_last_error()  # type: ignore[attr-defined,unused-ignore]
            self.close()
            raise GlitchwatchError(f"Windows refuses raw input (error {code})")

    def close(self) -> None:
        self._user32.DestroyWindow(self._window)

    def focus(self) -> int | None:
        handle: int | None = self._user32.GetForegroundWindow()
        return handle

    def read(self) -> list[Change]:
        changes: list[Change] = []
        message = wintypes.MSG()
        for _ in range(_MAX_MESSAGES):
            if not self._user32.PeekMessageW(byref(message), self._window, 0, 0, _PM_REMOVE):
                break
            if message.message == _WM_INPUT:
                changes += self._changes(message.lParam)
            self._user32.DispatchMessageW(byref(message))  # which frees its data
        return changes

    def _changes(self, handle: int) -> Iterator[Change]:
        data = ctypes.create_string_buffer(_HEADER.size + 64)
        size = wintypes.UINT(len(data))
        arguments = wintypes.HANDLE(handle), _RID_INPUT, data, byref(size), _HEADER.size
        if self._user32.GetRawInputData(*arguments) <= 0:
            return
        kind = _HEADER.unpack_from(data)[0]
        if kind == _RIM_TYPEMOUSE:
            yield from _mouse_changes(*_MOUSE.unpack_from(data, _HEADER.size))
        elif kind == _RIM_TYPEKEYBOARD:
            scan_code, flags, _, key = _KEYBOARD.unpack_from(data, _HEADER.size)
            if key != _VK_FAKE:
                name = self._key_name(scan_code, key, bool(flags & _RI_KEY_E0))
                yield Change(KEYS, name, not flags & _RI_KEY_BREAK)

    def _key_name(self, scan_code: int, key: int, is_extended: bool) -> str:
        """A bot's keys may have no scan code."""
        scan_code = (scan_code or self._user32.MapVirtualKeyW(key, _MAPVK_VK_TO_VSC)) & 0xFF
        name = ctypes.create_unicode_buffer(64)
        self._user32.GetKeyNameTextW(scan_code << 16 | is_extended << 24, name, len(name))
        return name.value[:1].upper() + name.value[1:] or f"Key {key}"


def _mouse_changes(_: int, flags: int, turn: int, __: int, x: int, y: int) -> Iterator[Change]:
    if x or y:
        yield Change(MOUSE, "Move")
    for bit in range(2 * len(_BUTTONS)):
        if flags >> bit & 1:
            yield Change(MOUSE, _BUTTONS[bit // 2], bit % 2 == 0)
    if flags & _RI_MOUSE_WHEEL:
        yield Change(MOUSE, "Wheel up" if turn > 0 else "Wheel down")
    if flags & _RI_MOUSE_HWHEEL:
        yield Change(MOUSE, "Wheel right" if turn > 0 else "Wheel left")
