"""Hands freed memory back to the system.

glibc keeps what each thread has freed, so every burst of frames would raise a long run's memory
for good. Other allocators give large blocks back by themselves.
"""

import ctypes
import sys
import threading

_EVERY_S = 10.0


def keep_trimming(stop: threading.Event) -> None:
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
    while trim and not stop.wait(_EVERY_S):
        trim(ctypes.c_size_t(0))
