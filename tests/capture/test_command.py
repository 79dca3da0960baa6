import io
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from glitchwatch.capture import picker
from glitchwatch.capture.picker import choose_source
from glitchwatch.capture.screen import backends
from glitchwatch.capture.screen.geometry import Rect
from glitchwatch.capture.screen.x11 import X11Desktop
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.sdk.protocol import FrameMessage, Goodbye, Hello
from tests.capture.desk import GAME, colours
from tests.sdk.listener import DEADLINE_S, Listener, unused_address

CAPTURE = [sys.executable, "-m", "glitchwatch", "capture"]


@contextmanager
def running(*arguments):
    how = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*CAPTURE, *arguments], **how) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, text):
    assert any(text in line for line in process.stderr)


def test_it_waits_for_a_daemon_reports_a_refusal_and_stops_cleanly(desk):
    desk.window("Game")
    address = unused_address()
    arguments = "--connect", address, "--window", "game", "--game", "Demo", "--duration", "2m"
    with running(*arguments) as process:
        read_until(process, f"No daemon answers at {address}")
        with Listener(address) as listener:
            listener.refusal = "busy", "too many streams"
            assert listener.socket.poll(DEADLINE_S * 1000)
            listener.receive()
            read_until(process, "refuses: too many streams")
            listener.refusal = None
            hello = listener.next(Hello)
            assert (hello.game, hello.name, hello.source) == ("Demo", 'window "Game"', "screen")
            assert colours(listener.next(FrameMessage)) == {GAME}
            process.send_signal(signal.SIGINT)
            listener.next(Goodbye)
        assert process.wait(DEADLINE_S) == 0


def test_off_a_terminal_it_takes_the_primary_monitor_and_obeys_sigterm(desk):
    with running("--connect", unused_address(), "--duration", "2m") as process:
        read_until(process, "primary monitor")
        read_until(process, "Ctrl-C stops")
        process.terminate()
        read_until(process, "Stopped")
        assert process.wait(DEADLINE_S) == 0


def test_a_timed_capture_that_no_daemon_took_exits_2(desk):
    with running("--connect", unused_address(), "--duration", "0.2") as process:
        errors = process.communicate(timeout=DEADLINE_S)[1]
    assert (process.returncode, "nothing was examined" in errors) == (2, True)


def test_wayland_with_no_portal_gets_one_explanation(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_SESSION_TYPE", "wayland")
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/none")
    monkeypatch.delenv("DISPLAY", raising=False)
    with running("--connect", unused_address()) as process:
        (line,) = process.communicate(timeout=DEADLINE_S)[1].splitlines()
    assert process.returncode == 2
    assert all(word in line for word in ("Wayland", "X11", "SDK", "scan"))


def test_under_wayland_a_real_x_server_works_and_xwayland_needs_the_portal(
    desk, monkeypatch, tmp_path
):
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/none")
    monkeypatch.setenv("WAYLAND_DISPLAY", "wayland-0")
    assert choose_source(1, None, None).name == "monitor 1"
    monkeypatch.setattr(X11Desktop, "is_xwayland", lambda _: True)
    with pytest.raises(GlitchwatchError, match="Wayland"):
        choose_source(1, None, None)


def test_the_picker_lists_windows_then_monitors(desk, monkeypatch, capsys):
    desk.window("Game")
    desk.window("\x1b[2JMail", app="mail")
    monkeypatch.setattr(picker, "_is_terminal", lambda: True)
    monkeypatch.setattr(sys, "stdin", io.StringIO("9\n\n2\n3\n"))
    assert choose_source(None, None, None).name == 'window "Game"'
    shown = capsys.readouterr().err
    assert "  1  \\x1b[2JMail  (mail)" in shown
    assert "Type a number from 1 to 3" in shown
    assert choose_source(None, None, None).name == "monitor 1"
    with pytest.raises(GlitchwatchError, match="Nothing was chosen"):
        choose_source(None, None, None)


def test_a_title_must_name_one_window(desk):
    for title in ("Tux", "Tux wiki", "Kart race", "glitchwatch watch --window kart"):
        desk.window(title)
    assert choose_source(None, None, "tux").name == 'window "Tux"'
    assert choose_source(None, None, "kart").name == 'window "Kart race"'
    with pytest.raises(GlitchwatchError, match=r"2 windows match.*\n  Tux wiki\n  Tux"):
        choose_source(None, None, "tu")
    with pytest.raises(GlitchwatchError, match=r'No window has "doom".*\n  Kart race'):
        choose_source(None, None, "doom")


@pytest.fixture
def two_monitors(monkeypatch):
    areas = Rect.sized(0, 0, 1920, 1080), Rect.sized(-2926, 0, 2926, 1646)
    monkeypatch.setattr(backends, "list_monitors", lambda: backends.Monitors(areas, 1))


@pytest.mark.parametrize(
    ("monitor", "region", "name"),
    [
        (None, "-2926,0,640,360", "region 640x360 at -2926,0"),
        (None, "-100, 0, 200, 1080", "region 200x1080 at -100,0"),
        (2, "26,10,640,360", "region 640x360 at -2900,10"),
    ],
)
def test_regions_left_of_the_primary_monitor(two_monitors, monitor, region, name):
    assert choose_source(monitor, region, None).name == name


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ((None, "-3000,0,640,360", None), "not all on the screen.*2 is 2926x1646 at -2926,0"),
        ((None, "-100,0,200,1081", None), "not all on the screen"),
        ((None, "0,0,0,10", None), "like 0,0,1280,720"),
        ((None, "640x360", None), "like 0,0,1280,720"),
        ((0, None, None), "no monitor 0"),
        ((3, None, None), "no monitor 3. Monitor 1 is 1920x1080"),
        ((1, None, "Game"), "cannot go with"),
        ((None, None, " "), "empty"),
    ],
)
def test_wrong_flags_are_explained(two_monitors, given, message):
    with pytest.raises(GlitchwatchError, match=message):
        choose_source(*given)
