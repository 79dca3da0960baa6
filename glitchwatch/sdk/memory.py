"""The memory that a daemon shares with a sender: its layout, and the sender's end of it.

It starts with a byte for each slot, which the sender sets to hand the slot over, and the daemon
clears to hand it back. docs/protocol.md has the rules.
"""

import ctypes
import mmap
import os
import re
import sys
import threading
import weakref
import zlib
from functools import lru_cache
from typing import Any

from glitchwatch.sdk.protocol import MAX_SLOT_BYTES, MAX_SLOTS, MemoryOffer

# The feature of a welcome that offers this system's kind of memory.
FEATURE = {"linux": "memfd", "win32": "file_mapping"}.get(sys.platform)
FIRST_SLOT_AT = 4096
NAME_PREFIX = "glitchwatch-"

_SLOTS_AHEAD = 2
_FILE_MAP_WRITE = 2
_GET_SEALS, _CANNOT_SHRINK = 1034, 2  # a Python that was built for old systems lacks their names


def memory_bytes(slots: int, slot_bytes: int) -> int:
    return FIRST_SLOT_AT + slots * slot_bytes


def slot_array(mapping: mmap.mmap, slot: int, slot_bytes: int) -> Any:
    """An object that every view of the slot keeps alive, so its end shows that none is left."""
    return _array_type(slot_bytes).from_buffer(mapping, memory_bytes(slot, slot_bytes))


@lru_cache(maxsize=16)  # ctypes forgets an unused type, and making one takes long
def _array_type(size_bytes: int) -> Any:
    return ctypes.c_ubyte * size_bytes


def address_of(view: Any) -> int:
    """ctypes gives it only for a buffer that can be written to."""
    return ctypes.addressof(ctypes.c_char.from_buffer(view))


class Memory:
    """Any thread may use it. It is unmapped when it and every view of it have gone."""

    def __init__(self, offer: MemoryOffer) -> None:
        """Raises OSError if it is out of reach, or is not what the offer says."""
        is_sound = 0 < offer.slots <= MAX_SLOTS and 0 < offer.slot_bytes <= MAX_SLOT_BYTES
        if not is_sound or not re.fullmatch("[0-9a-f]{32}", offer.name):
            raise OSError("the offer is malformed")
        self.name, self.slot_bytes = offer.name, offer.slot_bytes
        self.file = -1  # on Linux, a descriptor with which another program can draw into a slot
        self._mapping = self._map(offer, memory_bytes(offer.slots, offer.slot_bytes))
        self._address = address_of(self._mapping)
        self._claims: list[weakref.ref[Any] | None] = [None] * offer.slots
        self._lock = threading.RLock()
        self._touched_slots = 0
        _mapped.add(self)

    @property
    def is_full(self) -> bool:
        return self._first_free() is None

    def claim(self, size_bytes: int) -> memoryview | None:
        """The start of a free slot, which is the caller's while any view of it lasts."""
        with self._lock:
            if size_bytes > self.slot_bytes or (slot := self._first_free()) is None:
                return None
            array = slot_array(self._mapping, slot, self.slot_bytes)
            self._claims[slot] = weakref.ref(array)
            return memoryview(array).cast("B")[:size_bytes]

    def offset_of(self, view: memoryview) -> int:
        return address_of(view) - self._address

    def slot_of(self, body: bytes | memoryview) -> int | None:
        """The slot that starts with these very bytes, unless it has been handed over."""
        if isinstance(body, bytes) or body.readonly:
            return None
        slot, rest = divmod(self.offset_of(body) - FIRST_SLOT_AT, self.slot_bytes)
        is_slot = 0 <= slot < len(self._claims) and not rest
        return slot if is_slot and not self._mapping[slot] else None

    def set_handed_over(self, slot: int, is_handed_over: bool) -> None:
        self._mapping[slot] = is_handed_over

    def touch_ahead(self, slots_in_use: int, frame_bytes: int) -> None:
        """Takes the page faults of the next slots, which cost the game ten copies for each.

        For one thread. It only reads, since the game may have come to a slot meanwhile.
        """
        while self._touched_slots < min(slots_in_use + _SLOTS_AHEAD, len(self._claims)):
            start = memory_bytes(self._touched_slots, self.slot_bytes)
            with memoryview(self._mapping) as whole:
                # Of the ways to read it, this one lets the game's threads run.
                zlib.crc32(whole[start : start + min(frame_bytes, self.slot_bytes)])
            self._touched_slots += 1

    def _first_free(self) -> int | None:
        """The lowest, since a slot that has never been written takes no memory."""
        for slot, claim in enumerate(self._claims):
            if (claim is None or claim() is None) and not self._mapping[slot]:
                return slot
        return None

    if sys.platform == "win32":

        def _map(self, offer: MemoryOffer, size_bytes: int) -> mmap.mmap:
            name = f"Local\\{NAME_PREFIX}{offer.name}"
            kernel = ctypes.WinDLL("kernel32", use_last_error=True)
            kernel.OpenFileMappingW.restype = ctypes.c_void_p
            # Alone, mmap would make a new one of that name.
            if not (handle := kernel.OpenFileMappingW(_FILE_MAP_WRITE, False, name)):
                raise ctypes.WinError(ctypes.get_last_error())
            try:
                return mmap.mmap(-1, size_bytes, tagname=name)
            finally:
                kernel.CloseHandle(ctypes.c_void_p(handle))

    else:

        def _map(self, offer: MemoryOffer, size_bytes: int) -> mmap.mmap:
            import fcntl

            # In another container or on another machine, these numbers may name anything.
            path = f"/proc/{offer.process}/fd/{offer.file}"
            if not os.readlink(path).startswith(f"/memfd:{NAME_PREFIX}{offer.name}"):  # noqa: PTH115
                raise OSError("another file is in its place")
            self.file = os.open(path, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
            weakref.finalize(self, os.close, self.file).atexit = False
            cannot_shrink = fcntl.fcntl(self.file, _GET_SEALS) & _CANNOT_SHRINK
            found = os.fstat(self.file)
            if not cannot_shrink or found.st_size < size_bytes:
                raise OSError("its size is not sealed as offered")
            if found.st_uid != os.geteuid():
                raise OSError("it is another user's")
            return mmap.mmap(self.file, size_bytes)


def _leave_slots_to_the_parent() -> None:
    """A forked child would write into the slots that its parent is sending."""
    for memory in _mapped:
        memory._claims, memory._lock = [], threading.RLock()


_mapped: "weakref.WeakSet[Memory]" = weakref.WeakSet()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_leave_slots_to_the_parent)
