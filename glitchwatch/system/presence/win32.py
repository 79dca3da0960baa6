"""Staying awake and the lock screen, on Windows."""

import ctypes
from ctypes import POINTER, byref, c_int32, c_int64, c_uint32

_ES_CONTINUOUS, _ES_SYSTEM_REQUIRED, _ES_DISPLAY_REQUIRED = 0x80000000, 0x1, 0x2
_CURRENT_SESSION = 0xFFFFFFFF
_SESSION_INFO_EX = 25
_STATE_LOCK = 0


class _Level1(ctypes.Structure):
    """The start of WTSINFOEX_LEVEL1_W. Its later times align it to eight bytes."""

    _fields_ = (("session", c_uint32), ("state", c_int32), ("flags", c_int32), ("rest", c_int64))


class _SessionInfo(ctypes.Structure):
    _fields_ = (("level", c_uint32), ("data", _Level1))


class Win32Session:
    def __init__(self) -> None:
        load = ctypes.WinDLL  # type: ignore[attr-defined,unused-ignore]
        self._kernel, self._sessions = load("kernel32"), load("wtsapi32")
        wanted = _ES_CONTINUOUS | _ES_SYSTEM_REQUIRED | _ES_DISPLAY_REQUIRED
        self._is_awake = bool(self._kernel.SetThreadExecutionState(c_uint32(wanted)))

    def poll(self) -> bool:
        info, size = POINTER(_SessionInfo)(), c_uint32()
        if not self._sessions.WTSQuerySessionInformationW(
            None, c_uint32(_CURRENT_SESSION), _SESSION_INFO_EX, byref(info), byref(size)
        ):
            return False
        try:
            session = info.contents.data
            return bool(session.session and session.flags == _STATE_LOCK)  # 0 is the services'
        finally:
            self._sessions.WTSFreeMemory(info)

    def failure(self) -> str | None:
        return None if self._is_awake else "Windows refused"

    def close(self) -> None:
        self._kernel.SetThreadExecutionState(c_uint32(_ES_CONTINUOUS))
