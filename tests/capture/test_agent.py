import os
import signal
import socket
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from glitchwatch.capture.agent import run_agent
from glitchwatch.capture.hooks.wire import to_pixels
from glitchwatch.capture.picker import choose_source
from glitchwatch.capture.screen.backends import Screen
from glitchwatch.capture.screen.probe import probe_capture
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.sdk import Client
from glitchwatch.sdk.protocol import FrameMessage
from tests.capture.desk import GAME, PRIVATE, colours, watching
from tests.daemon.sharing import receiving
from tests.sdk.listener import DEADLINE_S


def test_a_monitor_is_captured_whole_under_the_cap(desk):
    desk.window("Game")
    with watching(choose_source(1, None, None), fps=5) as seen:
        frames = [seen.frame() for _ in range(7)]
    pixels, order = to_pixels(frames[0])
    assert (pixels.shape, order.name) == ((360, 640, 4), "BGRA")
    assert pixels[30, 40, :3].tolist() == [0x40, 0xC0, 0x20]
    assert frames[-1].time_ns - frames[0].time_ns > 0.8e9
    assert seen.agent.result() is None


def test_the_screen_is_seldom_grabbed_while_no_slot_is_free(desk, monkeypatch):
    desk.window("Game")
    grabs_s, grab, stop = [], Screen.grab, threading.Event()
    monkeypatch.setattr(Screen, "grab", lambda *x: grabs_s.append(time.monotonic()) or grab(*x))
    with receiving() as daemon, Client(daemon.address) as client, ThreadPoolExecutor(1) as pool:
        daemon.listener.throttle.set(is_on=True)
        pool.submit(run_agent, choose_source(1, None, None), client, 200, stop, print)
        try:
            daemon.until(lambda: client.shares_memory and client.shared_memory().is_full)
            daemon.until(lambda: daemon.listener.throttle.frames >= 4)
            dropped, first = client.dropped, len(grabs_s) + 1
            daemon.until(lambda: client.dropped >= dropped + 4)  # or it would seem frozen
        finally:
            stop.set()
    assert grabs_s[first + 1] - grabs_s[first] >= 0.2


def test_a_region_is_captured_exactly(desk):
    desk.window("Game", (41, 31, 101, 51))
    with watching(choose_source(None, "41,31,101,51", None)) as seen:
        assert colours(seen.frame((101, 51))) == {GAME}


@pytest.mark.parametrize("framed", [False, True], ids=["bare", "window manager"])
def test_nothing_but_the_window_is_ever_sent(desk, framed):
    desk.window("Mail", (0, 0, 640, 360), PRIVATE, "mail")
    game = desk.window("Gäme 日本", framed=framed)
    top = game.query_tree().parent if framed else game

    def after(_request, status, detail=""):
        desk.x.sync()
        seen.status(status, detail)

    with watching(choose_source(None, None, "GÄME")) as seen:
        seen.frame((200, 100))
        desk.retitle(game, "60 fps")
        top.configure(x=300, y=200)
        after(game.configure(width=180), "hidden", "moving")
        seen.frame((180, 100))
        after(top.unmap(), "hidden", "minimised")
        after(top.map(), "live")
        after(desk.set_state(game, "_NET_WM_STATE_HIDDEN"), "hidden", "minimised")
        after(desk.set_state(game), "live")
        chat = desk.window("Secret", (350, 220, 60, 40), PRIVATE, "chat", framed)
        after(None, "hidden", "covers it (chat)")
        after(top.raise_window(), "live")
        chat.destroy()
        after(top.configure(x=-400), "hidden", "off the screen")
        after(top.configure(x=540 - 4 * framed), "live")
        seen.frame((100, 100))
        after(top.destroy(), "hidden", "closed")
        desk.window("Gäme wiki", (0, 0, 300, 300), PRIVATE, "browser", framed)
        for _ in range(6):
            seen.status("hidden", "closed")
        desk.window("Gäme, restarted", (10, 30, 64, 48), framed=framed)
        seen.frame((64, 48))
    assert set().union(*map(colours, seen.all(FrameMessage))) == {GAME}
    assert "Capture is paused: another window covers it (chat)." in seen.said
    assert "Capturing again." in seen.said


def test_a_window_that_goes_during_a_grab_leaks_nothing(desk, monkeypatch):
    desk.window("Mail", (0, 0, 640, 360), PRIVATE, "mail")
    game, grab = desk.window("Game"), Screen.grab

    def late_grab(screen, area):
        game.unmap()
        desk.x.sync()
        return grab(screen, area)

    monkeypatch.setattr(Screen, "grab", late_grab)
    with watching(choose_source(None, None, "Game")) as seen:
        seen.status("hidden", "minimised")
    assert not seen.all(FrameMessage)


def test_a_taskbar_is_cut_off_and_a_helper_window_ignored(desk):
    desk.window("Game", (0, 0, 640, 360))
    desk.window("", (0, 330, 640, 30), PRIVATE, "panel")
    desk.window("", (300, 100, 1, 1), GAME, "helper")
    with watching(choose_source(None, None, "Game")) as seen:
        assert colours(seen.frame((640, 330))) == {GAME}


@pytest.mark.parametrize("flags", [(1, None, None), (None, None, "Game")])
def test_losing_the_x_server_is_an_error(desk, flags):
    desk.window("Game")
    peer = desk.x.display.socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    with watching(choose_source(*flags)) as seen:
        seen.frame()
        os.kill(struct.unpack("3i", peer)[0], signal.SIGTERM)  # this test's own Xvfb
        with pytest.raises(GlitchwatchError, match=r"cannot be opened|does not answer"):
            seen.agent.result(DEADLINE_S)


def test_the_probe_captures_a_picture(desk):
    (probe,) = probe_capture()
    assert (probe.backend, probe.works) == ("mss", True)
    assert "640x360" in probe.detail


def test_the_probe_says_why_not(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE"):
        monkeypatch.delenv(name, raising=False)
    (probe,) = probe_capture()
    assert not probe.works
    assert "DISPLAY is not set" in probe.detail
