"""Hands freed memory back to the system.

glibc keeps what each thread has freed, so every burst of frames would raise a long run's memory
for good. Other allocators give large blocks back by themselves.
"""

import ctypes
import sys
import threading

_EVERY_S = 10.0
_M_ARENA_MAX = -8

_libc = ctypes.CDLL(None) if sys.platform == "linux" else None


def use_one_heap() -> None:
    """Before any thread starts. No trim reaches the free top of a heap of the thread's own."""
    if set_option := getattr(_libc, "mallopt", None):
        set_option(_M_ARENA_MAX, 1)


def keep_trimming(stop: threading.Event) -> None:
    trim = getattr(_libc, "malloc_trim", None)
    while trim and not stop.wait(_EVERY_S):
        trim(ctypes.c_size_t(0))
