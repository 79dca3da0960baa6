"""Finds the monitors on which Windows has HDR switched on."""

import ctypes
from ctypes import Structure, byref, c_int32, c_uint32, sizeof
from typing import Any

from glitchwatch.capture.screen.geometry import Rect

WARNING = (
    "Windows has HDR on for this monitor, so the captured picture may be washed out, and glitches"
    " in its bright parts missed. Switch HDR off with Win+Alt+B, or use an engine hook."
)

_QDC_ONLY_ACTIVE_PATHS = 2
_COLOR_INFO, _COLOR_INFO_2 = 9, 15
_ADVANCED_COLOR_ENABLED, _WIDE_COLOR_ENFORCED = 2, 4
_MODE_HDR = 2
_Luid = c_uint32 * 2


class _Path(Structure):  # DISPLAYCONFIG_PATH_INFO
    _fields_ = (
        ("source", c_uint32 * 3),
        ("source_mode", c_uint32),
        ("source_status", c_uint32),
        ("adapter", _Luid),
        ("target", c_uint32),
        ("rest", c_uint32 * 10),
    )


class _Mode(Structure):  # DISPLAYCONFIG_MODE_INFO, of a source
    _fields_ = (
        ("header", c_uint32 * 4),
        ("width", c_uint32),
        ("height", c_uint32),
        ("pixel_format", c_uint32),
        ("left", c_int32),
        ("top", c_int32),
        ("rest", c_uint32 * 7),
    )


class _Colour(Structure):  # DISPLAYCONFIG_GET_ADVANCED_COLOR_INFO_2; the first lacks `mode`
    _fields_ = (
        ("type", c_uint32),
        ("size", c_uint32),
        ("adapter", _Luid),
        ("target", c_uint32),
        ("flags", c_uint32),
        ("encoding_and_bits", c_uint32 * 2),
        ("mode", c_uint32),
    )


def touches(area: Rect) -> bool:
    return any(area.overlap(monitor).area for monitor in _hdr_monitors())


def _hdr_monitors() -> list[Rect]:
    """Empty where Windows does not say, as over Remote Desktop or while monitors change."""
    user32 = ctypes.WinDLL("user32")  # type: ignore[attr-defined,unused-ignore]
    path_count, mode_count = c_uint32(), c_uint32()
    if user32.GetDisplayConfigBufferSizes(
        _QDC_ONLY_ACTIVE_PATHS, byref(path_count), byref(mode_count)
    ):
        return []
    paths, modes = (_Path * path_count.value)(), (_Mode * mode_count.value)()
    if user32.QueryDisplayConfig(
        _QDC_ONLY_ACTIVE_PATHS, byref(path_count), paths, byref(mode_count), modes, None
    ):
        return []
    shown = [
        modes[path.source_mode]
        for path in paths[: path_count.value]
        if path.source_mode < mode_count.value and _is_hdr(user32, path)
    ]
    return [Rect.sized(mode.left, mode.top, mode.width, mode.height) for mode in shown]


def _is_hdr(user32: Any, path: _Path) -> bool:
    # Since Windows 11 24H2, "advanced colour" is also on for SDR monitors with colour management.
    newer = _Colour(_COLOR_INFO_2, sizeof(_Colour), path.adapter, path.target)
    if not user32.DisplayConfigGetDeviceInfo(byref(newer)):
        return bool(newer.mode == _MODE_HDR)
    older = _Colour(_COLOR_INFO, _Colour.mode.offset, path.adapter, path.target)
    if user32.DisplayConfigGetDeviceInfo(byref(older)):
        return False
    both = _ADVANCED_COLOR_ENABLED | _WIDE_COLOR_ENFORCED
    return bool(older.flags & both == _ADVANCED_COLOR_ENABLED)
