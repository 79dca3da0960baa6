"""Gives a connection shared memory, and turns the frames in it into ordinary messages.

The daemon makes the memory, so a sender names nothing that is opened here. A frame is used where
it lies, and its slot goes back to the sender when the last view of it has gone.
"""

import os
import secrets
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import ClassVar

import numpy as np

from glitchwatch.daemon.throttle import Throttle
from glitchwatch.daemon.zmtp import Part
from glitchwatch.sdk import protocol
from glitchwatch.sdk.memory import FEATURE, memory_bytes, slot_array
from glitchwatch.sdk.protocol import MemoryFailure, MemoryOffer, MemoryRequest, ProtocolError
from glitchwatch.system.shared_memory import create_memory

SWITCH = "GLITCHWATCH_SHARED_MEMORY"
MAX_MEMORIES = 48  # three for each stream, since a frame may outlast its connection or its size

_BUDGET_BYTES = 192 << 20  # 24 frames of 1080p, of which a calm stream keeps about half
_MIN_SLOT_BYTES = 1 << 18
_MIN_SLOTS = 4


def local_features() -> tuple[str, ...]:
    """What a welcome adds for a sender on this machine."""
    return (FEATURE,) if FEATURE and os.environ.get(SWITCH) != "off" else ()


class SharedFrames:
    """For the thread that reads one connection."""

    def __init__(
        self, reply: Callable[[Sequence[Part]], None], throttle: Throttle | None = None
    ) -> None:
        self._reply, self._throttle = reply, throttle or Throttle()
        self._slots: _Slots | None = None
        self._slot_bytes = 0
        self._held = ExitStack()

    def take(self, parts: list[Part]) -> list[Part] | None:
        """The message to pass on, if any. A faulty one goes on as it is, and is refused there."""
        kind = protocol.kind_of(parts)
        with suppress(ProtocolError):
            if kind is protocol.SharedFrame and self._slots:
                return self._slots.take(protocol.decode_shared(parts))
            if kind is MemoryFailure:
                self.close()
            if kind is MemoryRequest and isinstance(asked := protocol.decode(parts), MemoryRequest):
                return self._answer(asked)
        return parts

    def close(self) -> None:
        """The memory stays for as long as any of its frames."""
        self._slots = None
        self._held.close()

    def _answer(self, request: MemoryRequest) -> list[Part] | None:
        self.close()
        try:
            slot_bytes = self._grow(request.frame_bytes)
            self._slots = _Slots(request, slot_bytes, self._held, self._throttle)
        except OSError as error:
            self.close()
            failure = MemoryFailure(request.stream_id, error.strerror or str(error), "daemon")
            self._reply(parts := protocol.encode(failure))
            return parts  # for the user
        self._reply(protocol.encode(self._slots.offer))
        return None

    def _grow(self, frame_bytes: int) -> int:
        """By powers of two, so that a window which is being resized needs few memories."""
        if not local_features():
            raise OSError("it is switched off")
        if not self._slot_bytes < frame_bytes <= protocol.MAX_SLOT_BYTES:
            raise OSError(f"a frame of {frame_bytes:,} bytes needs no new slot, or fits none")
        if len(_Slots.alive) >= MAX_MEMORIES:
            raise OSError("too many senders have some")
        self._slot_bytes = max(_MIN_SLOT_BYTES, 1 << (frame_bytes - 1).bit_length())
        return self._slot_bytes


class _Slots:
    alive: ClassVar["weakref.WeakSet[_Slots]"] = weakref.WeakSet()

    def __init__(
        self, request: MemoryRequest, slot_bytes: int, held: ExitStack, throttle: Throttle
    ) -> None:
        self._throttle = throttle
        count = min(_BUDGET_BYTES // slot_bytes, request.slots, protocol.MAX_SLOTS)
        count, name = max(_MIN_SLOTS, count), secrets.token_hex(16)
        self._mapping, file = create_memory(name, memory_bytes(count, slot_bytes), held)
        throttle.add(self._mapping, range(_MIN_SLOTS, count))
        self.offer = MemoryOffer(request.stream_id, name, os.getpid(), file, count, slot_bytes)
        self._kept: set[int] = set()  # the sender can write the memory's own record of these
        self._most_kept = count - max(_MIN_SLOTS, count // 4)
        self._lock = threading.RLock()  # the collector may give a slot back on any thread
        self.alive.add(self)

    def take(self, frame: protocol.SharedFrame) -> list[Part]:
        offer, slot = self.offer, frame.slot
        with self._lock:
            is_ours = frame.name == offer.name and slot < offer.slots and slot not in self._kept
            if not is_ours or frame.size_bytes > offer.slot_bytes:
                raise ProtocolError("no such slot")
            self._kept.add(slot)
        array = slot_array(self._mapping, slot, offer.slot_bytes)
        pixels = memoryview(array).cast("B")[: frame.size_bytes].toreadonly()
        if len(self._kept) <= self._most_kept:
            weakref.finalize(array, self._give_back, slot)
            return [frame.header, pixels]
        # However long queues and incidents keep frames, the sender must have slots to write in.
        copy = np.frombuffer(pixels, np.uint8).copy()
        self._give_back(slot)
        return [frame.header, copy.data]

    def _give_back(self, slot: int) -> None:
        with self._lock:
            self._kept.remove(slot)
        # Python has no memory barrier, but this unlock and the throttle's lock make one. Without
        # it, an ARM processor may clear the slot's byte before it has read the last pixels.
        self._throttle.give_back(self._mapping, slot)
