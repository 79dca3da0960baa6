"""Copies a game's frames, in as little of the game's time as memory allows.

Fresh memory costs several times a copy, in page faults, so buffers are used again. The copy stays
on the caller's thread: on a busy machine, waiting for a second one costs more than it saves.
"""

import ctypes
import sys
import weakref
from typing import Any

from glitchwatch.sdk.memory import address_of
from glitchwatch.sdk.protocol import MAX_FRAME_BYTES

MIN_POOLED_BYTES = 1 << 18

# A slot has left the caches since its last use. On AMD, glibc writes a block that fits the L2 cache
# without first reading its target, which took 0.8 of the time of one whole copy.
_PIECE_BYTES = 448 << 10 if sys.platform == "linux" else MAX_FRAME_BYTES


class Copier:
    """For one thread at a time."""

    def __init__(self) -> None:
        # A buffer is free once its view has gone: the outbox holds that.
        self._buffers: list[tuple[bytearray, weakref.ref[memoryview]]] = []

    def take(self, pixels: Any, copy: bool, slot: memoryview | None = None) -> bytes | memoryview:
        """The bytes of `pixels`, row after row. Without `copy`, they may be the caller's own.

        A copy goes into `slot`, if there is one.
        """
        if type(pixels) is bytes:
            return pixels
        with memoryview(pixels) as view:
            if not view.c_contiguous:
                return _gather(pixels, view, slot)
            if view.nbytes < MIN_POOLED_BYTES and not slot:
                return view.tobytes()
            if not copy:
                return view.cast("B")
            if slot:
                self._buffers = []
            target = slot[: view.nbytes] if slot else self._borrow(view.nbytes)
            with view.cast("B") as source:
                for start in range(0, len(source), _PIECE_BYTES):
                    target[start : start + _PIECE_BYTES] = source[start : start + _PIECE_BYTES]
            return target

    def rest(self) -> None:
        """Give back the buffers, until the next frame."""
        self._buffers = []

    def _borrow(self, size_bytes: int) -> memoryview:
        self._buffers = [pair for pair in self._buffers if len(pair[0]) == size_bytes]
        free = (number for number, (_, lent) in enumerate(self._buffers) if lent() is None)
        number = next(free, None)
        buffer = bytearray(size_bytes) if number is None else self._buffers.pop(number)[0]
        view = memoryview(buffer)
        self._buffers.insert(0, (buffer, weakref.ref(view)))
        return view


def _gather(pixels: Any, view: memoryview, slot: memoryview | None) -> bytes | memoryview:
    """numpy does it far faster than memoryview does. A game that has arrays has imported it."""
    numpy = sys.modules.get("numpy")
    if slot and numpy and isinstance(pixels, numpy.ndarray):
        numpy.ndarray(pixels.shape, pixels.dtype, slot)[...] = pixels
        return slot[: view.nbytes]
    return bytes(pixels.tobytes() if hasattr(pixels, "tobytes") else view.tobytes())


def move(target: memoryview, source: bytes | memoryview) -> None:
    """Unlike a slice assignment, this lets other threads run, wherever ctypes can read `source`."""
    if isinstance(source, bytes):
        ctypes.memmove(address_of(target), source, len(source))
    elif source.readonly:
        target[:] = source
    else:
        ctypes.memmove(address_of(target), address_of(source), len(source))
