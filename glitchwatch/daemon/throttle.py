"""Slows the senders that use shared memory, by handing their slots back one at a time.

A sender with no free slot takes no picture, so that spares the game as well as the daemon.
"""

import mmap
import threading
from collections import deque


class Throttle:
    """For any thread."""

    def __init__(self) -> None:
        self.frames = 0  # whose slots it has been given so far
        self._is_on = False
        self._withheld: dict[mmap.mmap, deque[int]] = {}
        self._lock = threading.RLock()  # the collector may give a slot back on any thread

    def give_back(self, memory: mmap.mmap, slot: int) -> None:
        with self._lock:
            self.frames += 1
            if self._is_on:
                self._withheld.setdefault(memory, deque()).append(slot)
            else:
                memory[slot] = 0

    def let_one_through(self) -> None:
        """For each sender."""
        with self._lock:
            for memory, slots in list(self._withheld.items()):
                memory[slots.popleft()] = 0
                if not slots:
                    del self._withheld[memory]

    def set(self, is_on: bool) -> None:
        with self._lock:
            self._is_on = is_on
            while self._withheld and not is_on:
                self.let_one_through()
