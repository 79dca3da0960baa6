"""Slows the senders that use shared memory, by handing their slots back one at a time.

A sender with no free slot takes no picture, so that spares the game as well as the daemon.
"""

import mmap
import threading
from collections.abc import Iterable
from heapq import heappop, heappush
from weakref import WeakKeyDictionary


class Throttle:
    """For any thread."""

    def __init__(self) -> None:
        self.frames = 0  # whose slots it has been given so far
        self._is_on = False
        # Weak, so that the memory of a sender that has gone is not kept for its slots.
        self._withheld: WeakKeyDictionary[mmap.mmap, list[int]] = WeakKeyDictionary()
        self._lock = threading.RLock()  # the collector may give a slot back on any thread

    def add(self, memory: mmap.mmap, spare_slots: Iterable[int]) -> None:
        """One that no sender has yet. Its spare slots are withheld, to slow it from its start."""
        with self._lock:
            self._withheld[memory] = []  # not later, when the collector may be interrupting a loop
            for slot in spare_slots:
                self._pass_on(memory, slot)

    def give_back(self, memory: mmap.mmap, slot: int) -> None:
        with self._lock:
            self.frames += 1
            self._pass_on(memory, slot)

    def let_one_through(self) -> None:
        """For each sender. The lowest, since a slot that has never been written takes no memory."""
        with self._lock:
            for memory, slots in list(self._withheld.items()):
                if slots:
                    memory[heappop(slots)] = 0

    def set(self, is_on: bool) -> None:
        with self._lock:
            self._is_on = is_on
            while not is_on and any(self._withheld.values()):
                self.let_one_through()

    def _pass_on(self, memory: mmap.mmap, slot: int) -> None:
        memory[slot] = self._is_on
        if self._is_on:
            heappush(self._withheld[memory], slot)
