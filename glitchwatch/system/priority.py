"""Lowers single threads, since a game that this process starts would inherit the process's."""

import ctypes
import os
import sys
from contextlib import suppress

if sys.platform == "win32":
    _SET_INFORMATION, _LOWEST, _NORMAL = 0x20, -2, 0
    _kernel = ctypes.WinDLL("kernel32")
    _kernel.OpenThread.restype = ctypes.c_void_p

    def give_way(thread_id: int, may_starve: bool = True) -> None:
        """Windows gives a lowered thread almost nothing while a game wants every core."""
        if handle := _kernel.OpenThread(_SET_INFORMATION, False, thread_id):
            _kernel.SetThreadPriority(ctypes.c_void_p(handle), _LOWEST if may_starve else _NORMAL)
            _kernel.CloseHandle(ctypes.c_void_p(handle))

else:
    _NICER = 5  # it still gets a quarter of a core that it shares with one of the game's threads

    def give_way(thread_id: int, may_starve: bool = True) -> None:
        """Only Linux has a priority for each thread."""
        if sys.platform == "linux":
            with suppress(OSError):  # it has ended, or is lower already
                nice = os.getpriority(os.PRIO_PROCESS, os.getpid()) + _NICER
                os.setpriority(os.PRIO_PROCESS, thread_id, nice)
