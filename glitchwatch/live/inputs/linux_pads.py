"""Pads on Linux, through the kernel's joystick devices, which a logged-in user may read."""

import math
import os
import struct
import time
from contextlib import suppress
from pathlib import Path

from glitchwatch.live.inputs.devices import Change, pad_changes

DEVICES = Path("/dev/input")

_PADS = 8
_SEARCH_S = 2.0
_EVENT = struct.Struct("IhBB")  # js_event: time, value, type, number
_BUTTON, _AXIS, _INIT = 0x01, 0x02, 0x80
_PUSHED = 12_000  # of 32,767
_MAX_EVENTS = 256  # at each read


class _Pad:
    def __init__(self, number: int) -> None:
        self.descriptor = os.open(DEVICES / f"js{number}", os.O_RDONLY | os.O_NONBLOCK)
        self.held: set[str] = set()
        self._number = number
        self._rests: dict[int, int] = {}

    def read(self) -> list[Change]:
        """Raises OSError once it is unplugged."""
        try:
            data = os.read(self.descriptor, _MAX_EVENTS * _EVENT.size)
        except BlockingIOError:
            return []
        if not data:
            raise OSError("unplugged")
        changes = []
        for _, value, kind, number in _EVENT.iter_unpack(data):
            before = self.held.copy()
            self._take(value, kind, number)
            changes += pad_changes(before, self.held, self._number)
        return changes

    def _take(self, value: int, kind: int, number: int) -> None:
        if kind & _BUTTON:
            (self.held.add if value else self.held.discard)(f"Button {number}")
        elif kind & _AXIS:
            if kind & _INIT:  # a trigger rests at the low end
                self._rests.setdefault(number, value if value <= -32_000 else 0)
            moved = value - self._rests.get(number, 0)
            names = f"Axis {number} -", f"Axis {number} +"
            self.held -= set(names)
            self.held |= {names[moved > 0]} if abs(moved) > _PUSHED else set()


class LinuxPads:
    def __init__(self) -> None:
        self._pads: dict[int, _Pad] = {}
        self._searched_at_s = -math.inf

    def close(self) -> None:
        for pad in self._pads.values():
            os.close(pad.descriptor)

    def read(self) -> list[Change]:
        if time.monotonic() - self._searched_at_s >= _SEARCH_S:
            self._searched_at_s = time.monotonic()
            for number in set(range(_PADS)) - set(self._pads):
                with suppress(OSError):
                    self._pads[number] = _Pad(number)
        changes = []
        for number, pad in list(self._pads.items()):
            try:
                changes += pad.read()
            except OSError:
                changes += pad_changes(pad.held, set(), number)
                os.close(self._pads.pop(number).descriptor)
        return changes
