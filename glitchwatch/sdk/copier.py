"""Copies a game's frames, in as little of the game's time as memory allows.

A copy is bound by what one core can move, so a large one is shared with a second thread. Fresh
memory costs several times more, in page faults, so buffers are used again.
"""

import contextlib
import ctypes
import os
import sys
import threading
import weakref
from queue import SimpleQueue
from typing import Any

from glitchwatch.sdk.memory import address_of

MIN_POOLED_BYTES = 1 << 18
MIN_SHARED_BYTES = 1 << 21  # below this, waking a thread costs more than it saves

_CALLERS_SHARE = 0.55  # the helper starts late


class Copier:
    """For one thread at a time."""

    def __init__(self) -> None:
        # A buffer is free once its view has gone: the outbox and then ZeroMQ hold that.
        self._buffers: list[tuple[bytearray, weakref.ref[memoryview]]] = []
        self._shares: SimpleQueue[_Share | None] | None = None
        self._has_spare_core = (os.cpu_count() or 1) > 1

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
                self._copy(target, source)
            return target

    def rest(self) -> None:
        """Give back the buffers and the thread, until the next frame."""
        self._buffers = []
        if self._shares:
            self._shares.put(None)
            self._shares = None

    def _borrow(self, size_bytes: int) -> memoryview:
        self._buffers = [pair for pair in self._buffers if len(pair[0]) == size_bytes]
        free = (number for number, (_, lent) in enumerate(self._buffers) if lent() is None)
        number = next(free, None)
        buffer = bytearray(size_bytes) if number is None else self._buffers.pop(number)[0]
        view = memoryview(buffer)
        self._buffers.insert(0, (buffer, weakref.ref(view)))
        return view

    def _copy(self, target: memoryview, source: memoryview) -> None:
        # ctypes gives the address only of a buffer that can be written to.
        if len(source) < MIN_SHARED_BYTES or source.readonly or not self._has_spare_core:
            target[:] = source
            return
        middle = int(len(source) * _CALLERS_SHARE)
        share = _Share(target, source, middle)
        self._helper().put(share)
        move(target[:middle], source[:middle])
        share.finish()

    def _helper(self) -> "SimpleQueue[_Share | None]":
        if self._shares is None:
            self._shares = SimpleQueue()
            helper = threading.Thread(None, _help, "glitchwatch-copy", [self._shares], daemon=True)
            with contextlib.suppress(RuntimeError):  # no thread to be had: the caller does it all
                helper.start()
        return self._shares


class _Share:
    """The end of a copy, done by whichever thread comes to it first.

    So a helper that gets no core in time is not waited for.
    """

    def __init__(self, target: memoryview, source: memoryview, start: int) -> None:
        self._lock = threading.Lock()
        self._work: tuple[memoryview, memoryview, int] | None = target, source[:], start

    def finish(self) -> None:
        with self._lock:
            if self._work:
                target, source, start = self._work
                move(target[start:], source[start:])
                # The caller's buffer must be let go before `send` returns: pygame locks on it.
                self._work = None
                del target, source


def _help(shares: "SimpleQueue[_Share | None]") -> None:
    for share in iter(shares.get, None):
        share.finish()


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
