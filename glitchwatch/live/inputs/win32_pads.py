"""Pads on Windows, through XInput."""

import ctypes
import math
import struct
import time
from contextlib import suppress
from typing import Any

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.live.inputs.devices import Change, pad_changes

_PADS = 4
_SEARCH_S = 2.0  # asking for a pad that is not there is slow
_STATE = struct.Struct("<IHBBhhhh")  # XINPUT_STATE
_BUTTONS = (
    *("D-pad up", "D-pad down", "D-pad left", "D-pad right", "Start", "Back"),
    *("Left stick press", "Right stick press", "LB", "RB", "", "", "A", "B", "X", "Y"),
)
_AXES = [
    (f"{stick} stick {low}", f"{stick} stick {high}")
    for stick in ("Left", "Right")
    for low, high in (("left", "right"), ("down", "up"))
]
_PULLED = 30  # XINPUT_GAMEPAD_TRIGGER_THRESHOLD
_PUSHED = 12_000  # of 32,767, and beyond XInput's dead zones


class Win32Pads:
    def __init__(self) -> None:
        self._xinput = _load()
        self._held: dict[int, set[str]] = {}  # by connected pad
        self._searched_at_s = -math.inf

    def close(self) -> None:
        """Nothing is held open."""

    def read(self) -> list[Change]:
        pads = list(self._held)
        if time.monotonic() - self._searched_at_s >= _SEARCH_S:
            pads, self._searched_at_s = list(range(_PADS)), time.monotonic()
        changes, state = [], ctypes.create_string_buffer(_STATE.size)
        for pad in pads:
            before = self._held.pop(pad, set())
            if self._xinput.XInputGetState(pad, state) == 0:
                self._held[pad] = _held_in(state.raw)
            changes += pad_changes(before, self._held.get(pad, set()), pad)
        return changes


def _load() -> Any:
    for name in "xinput1_4", "xinput9_1_0":
        with suppress(OSError):
            return ctypes.WinDLL(name)  # type: ignore[attr-defined,unused-ignore]
    raise GlitchwatchError("this Windows lacks XInput")


def _held_in(state: bytes) -> set[str]:
    _, buttons, left, right, *axes = _STATE.unpack(state)
    held = {name for bit, name in enumerate(_BUTTONS) if name and buttons >> bit & 1}
    held |= {name for name, pull in (("LT", left), ("RT", right)) if pull > _PULLED}
    return held | {
        names[value > 0] for names, value in zip(_AXES, axes, strict=True) if abs(value) > _PUSHED
    }
