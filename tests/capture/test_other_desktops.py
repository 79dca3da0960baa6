"""Window following on Windows and macOS, against stand-ins for user32, dwmapi and Quartz."""

import contextlib
import ctypes
import sys
from ctypes import POINTER, wintypes
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from glitchwatch.capture.screen import follow
from glitchwatch.capture.screen.desktop import check_screen, open_desktop
from glitchwatch.capture.screen.follow import OutOfView, WindowFollower, find_window
from glitchwatch.capture.screen.geometry import Rect
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system import host

MONITORS = [Rect(-1920, 0, 0, 1080), Rect(0, 0, 1920, 1080)]
AREA = Rect.sized(-1000, 100, 640, 360)


@dataclass
class Window:
    handle: int
    title: str
    app: str
    area: Rect = AREA
    minimised: bool = False
    elsewhere: bool = False  # on another virtual desktop
    overlay: bool = False


def fake_windows(stack, monkeypatch):
    """Real C function pointers, so that ctypes converts every argument as it would."""
    hwnd, number = wintypes.HWND, ctypes.c_int

    def export(*arguments, returns=number):
        def wrap(function):
            def call(handle, *rest):
                return function(next((w for w in stack if w.handle == handle), None), *rest) or 0

            return ctypes.CFUNCTYPE(returns, hwnd, *arguments)(call)

        return wrap

    def store(pointer, value):
        ctypes.memmove(pointer, ctypes.byref(value), ctypes.sizeof(value))
        return 1

    def text(field):
        return export(ctypes.c_void_p, number)(
            lambda window, out, _: store(out, ctypes.create_unicode_buffer(getattr(window, field)))
        )

    def neighbour(window, direction):
        index = stack.index(window) + {2: 1, 3: -1}[direction]
        return stack[index].handle if 0 <= index < len(stack) else None

    def attribute(window, which, out, _size):
        area = window.area
        bounds = wintypes.RECT(area.left, area.top, area.right, area.bottom)
        store(out, {9: bounds, 14: wintypes.DWORD(2 * window.elsewhere)}[which])

    user32 = SimpleNamespace(
        GetTopWindow=export(returns=hwnd)(lambda _: stack[0].handle),
        GetWindow=export(number, returns=hwnd)(neighbour),
        IsWindow=export()(lambda window: window is not None),
        IsWindowVisible=export()(lambda window: True),
        IsIconic=export()(lambda window: window.minimised),
        GetWindowLongW=export(number)(lambda window, _: 0x800A0 * window.overlay),
        GetWindowTextW=text("title"),
        GetClassNameW=text("app"),
        GetWindowThreadProcessId=export(POINTER(wintypes.DWORD))(
            lambda window, out: store(out, wintypes.DWORD(len(window.app)))
        ),
        GetClientRect=export(POINTER(wintypes.RECT))(
            lambda window, out: store(
                out, wintypes.RECT(0, 0, window.area.width, window.area.height)
            )
        ),
        ClientToScreen=export(POINTER(wintypes.POINT))(
            lambda window, out: store(out, wintypes.POINT(window.area.left, window.area.top))
        ),
    )
    dwmapi = SimpleNamespace(
        DwmGetWindowAttribute=export(number, ctypes.c_void_p, number)(attribute)
    )
    libraries = {"user32": user32, "dwmapi": dwmapi}
    monkeypatch.setattr(ctypes, "WinDLL", libraries.get, raising=False)
    monkeypatch.setattr(host, "name", lambda: "win32")


def fake_macos(stack, monkeypatch, allowed=True):
    def describe(window):
        area = window.area
        box = map(float, (area.left, area.top, area.width, area.height))
        return {
            "kCGWindowNumber": window.handle,
            "kCGWindowName": window.title,
            "kCGWindowOwnerName": window.app,
            "kCGWindowOwnerPID": len(window.app),
            "kCGWindowLayer": 20 * window.overlay,
            "kCGWindowAlpha": 1.0,
            "kCGWindowBounds": dict(zip(("X", "Y", "Width", "Height"), box, strict=True)),
            **({} if window.minimised or window.elsewhere else {"kCGWindowIsOnscreen": True}),
        }

    def window_list(option, handle):
        infos = [describe(window) for window in stack]
        if option == 8:
            return [info for info in infos if info["kCGWindowNumber"] == handle]
        if option == 2:
            infos = infos[: [window.handle for window in stack].index(handle)]
        return [info for info in infos if option == 0 or "kCGWindowIsOnscreen" in info]

    quartz = SimpleNamespace(
        kCGWindowListOptionAll=0,
        kCGWindowListOptionOnScreenOnly=1,
        kCGWindowListOptionOnScreenAboveWindow=2,
        kCGWindowListOptionIncludingWindow=8,
        CGWindowListCopyWindowInfo=window_list,
        CGPreflightScreenCaptureAccess=lambda: allowed,
        CGRequestScreenCaptureAccess=lambda: allowed,
    )
    objc = SimpleNamespace(autorelease_pool=contextlib.nullcontext)
    monkeypatch.setitem(sys.modules, "Quartz", quartz)
    monkeypatch.setitem(sys.modules, "objc", objc)
    monkeypatch.delitem(sys.modules, "glitchwatch.capture.screen.quartz", raising=False)
    monkeypatch.setattr(host, "name", lambda: "darwin")


@pytest.mark.parametrize("fake", [fake_windows, fake_macos])
def test_the_window_is_followed_and_only_shown_alone(fake, monkeypatch):
    game, mail = Window(11, "Gäme", "Unity"), Window(12, "Inbox", "Mail")
    stack = [Window(10, "Overlay", "Driver", MONITORS[0], overlay=True), game, mail]
    fake(stack, monkeypatch)
    monkeypatch.setattr(follow, "SETTLE_S", 0)
    monkeypatch.setattr(follow, "_SEARCH_S", 0)
    desktop = open_desktop()
    assert [window.title for window in desktop.windows()] == ["Gäme", "Inbox"]
    follower = WindowFollower(desktop, find_window(desktop.windows(), "gäme"), "gäme")

    def assert_out_of_view(reason):
        with pytest.raises(OutOfView, match=reason):
            follower.area(MONITORS)

    assert follower.area(MONITORS) == AREA
    game.area = AREA.moved(50, 20)
    assert follower.area(MONITORS) == game.area
    stack[1:] = mail, game
    assert_out_of_view(r"covers it \(Mail\)")
    for state in ("minimised", "elsewhere"):
        setattr(mail, state, True)
        assert follower.area(MONITORS) == game.area
        setattr(game, state, True)
        assert_out_of_view("minimised or hidden")
        setattr(mail, state, False)
        setattr(game, state, False)
    stack[1:] = [Window(11, "Gäme", "Browser")]  # another program is given the game's handle
    assert_out_of_view("closed")
    assert_out_of_view("closed")
    stack.insert(0, Window(13, "Gäme", "Unity"))
    assert follower.area(MONITORS) == AREA
    del stack[0]
    assert_out_of_view("closed")


def test_macos_says_where_to_allow_recording(monkeypatch):
    fake_macos([], monkeypatch, allowed=False)
    with pytest.raises(GlitchwatchError, match="Screen Recording"):
        check_screen()
