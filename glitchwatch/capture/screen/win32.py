"""Windows on Microsoft Windows. Coordinates are pixels once mss has made the process DPI aware."""

import ctypes
from collections.abc import Iterator
from ctypes import byref, wintypes

from glitchwatch.capture.screen.geometry import Cover, DesktopWindow, Placement, Rect

_GW_HWNDNEXT, _GW_HWNDPREV = 2, 3
_GWL_EXSTYLE = -20
_WS_EX_TOOLWINDOW = 0x80
_CLICK_THROUGH = 0x20 | 0x80000  # WS_EX_TRANSPARENT and WS_EX_LAYERED
_DWMWA_EXTENDED_FRAME_BOUNDS, _DWMWA_CLOAKED = 9, 14


class Win32Desktop:
    def __init__(self) -> None:
        # Loaded separately, since ctypes.windll shares its function types with other libraries.
        load = ctypes.WinDLL  # type: ignore[attr-defined,unused-ignore]
        self._user32, self._dwm = load("user32"), load("dwmapi")
        self._user32.GetTopWindow.restype = wintypes.HWND
        self._user32.GetWindow.restype = wintypes.HWND

    def close(self) -> None:
        """Nothing is held open."""

    def windows(self, untitled: bool = False) -> list[DesktopWindow]:
        found = [
            self._describe(hwnd)
            for hwnd in self._walk(self._user32.GetTopWindow(None), _GW_HWNDNEXT)
            if self._is_drawn(hwnd) and not self._style(hwnd) & _WS_EX_TOOLWINDOW
        ]
        return [window for window in found if window.title or untitled]

    def locate(self, handle: int) -> Placement | None:
        hwnd = wintypes.HWND(handle)
        if not self._user32.IsWindow(hwnd):
            return None
        size, origin = wintypes.RECT(), wintypes.POINT()
        if not (
            self._is_drawn(hwnd)
            and not self._user32.IsIconic(hwnd)
            and self._user32.GetClientRect(hwnd, byref(size))
            and self._user32.ClientToScreen(hwnd, byref(origin))
        ):
            return Placement(self._describe(hwnd), None)
        area = Rect.sized(origin.x, origin.y, size.right, size.bottom)
        return Placement(self._describe(hwnd), area, list(self._covers(hwnd)))

    def _covers(self, hwnd: wintypes.HWND) -> Iterator[Cover]:
        for other in self._walk(self._user32.GetWindow(hwnd, _GW_HWNDPREV), _GW_HWNDPREV):
            # Graphics drivers and chat programs keep a clear, click-through overlay on every game.
            if (
                self._is_drawn(other)
                and not self._user32.IsIconic(other)
                and self._style(other) & _CLICK_THROUGH != _CLICK_THROUGH
            ):
                yield Cover(self._bounds(other), self._class_name(other))

    def _walk(self, handle: int | None, direction: int) -> Iterator[wintypes.HWND]:
        seen = set()  # restacking during the walk can lead it in a circle
        while handle and handle not in seen:
            seen.add(handle)
            yield wintypes.HWND(handle)
            handle = self._user32.GetWindow(wintypes.HWND(handle), direction)

    def _is_drawn(self, hwnd: wintypes.HWND) -> bool:
        if not self._user32.IsWindowVisible(hwnd):
            return False
        cloaked = wintypes.DWORD()  # on another virtual desktop, or a suspended Store app
        self._dwm.DwmGetWindowAttribute(
            hwnd, _DWMWA_CLOAKED, byref(cloaked), ctypes.sizeof(cloaked)
        )
        return not cloaked.value

    def _style(self, hwnd: wintypes.HWND) -> int:
        return int(self._user32.GetWindowLongW(hwnd, _GWL_EXSTYLE))

    def _bounds(self, hwnd: wintypes.HWND) -> Rect:
        box = wintypes.RECT()
        # GetWindowRect includes an invisible border, so it is only the second choice.
        if self._dwm.DwmGetWindowAttribute(
            hwnd, _DWMWA_EXTENDED_FRAME_BOUNDS, byref(box), ctypes.sizeof(box)
        ):
            self._user32.GetWindowRect(hwnd, byref(box))
        return Rect(box.left, box.top, box.right, box.bottom)

    def _class_name(self, hwnd: wintypes.HWND) -> str:
        name = ctypes.create_unicode_buffer(256)
        self._user32.GetClassNameW(hwnd, name, len(name))
        return name.value

    def _describe(self, hwnd: wintypes.HWND) -> DesktopWindow:
        title, pid = ctypes.create_unicode_buffer(512), wintypes.DWORD()
        self._user32.GetWindowTextW(hwnd, title, len(title))
        self._user32.GetWindowThreadProcessId(hwnd, byref(pid))
        return DesktopWindow(hwnd.value or 0, title.value, self._class_name(hwnd), pid.value)
