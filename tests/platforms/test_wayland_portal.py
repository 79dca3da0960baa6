"""The real portal front end and PipeWire, with a fake desktop behind them."""

import shlex
import subprocess
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest

from glitchwatch.capture.picker import choose_source
from glitchwatch.capture.screen.game_window import GameWindow
from glitchwatch.capture.screen.wayland import share
from glitchwatch.capture.screen.wayland.game import share_for_soak
from glitchwatch.capture.screen.wayland.tokens import keep_token, read_tokens, token_file
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.doctor.wayland import check_wayland
from glitchwatch.sdk.protocol import FrameMessage
from glitchwatch.system.hotkey.combination import KeyCombination
from glitchwatch.system.hotkey.listener import Listener
from glitchwatch.system.hotkey.x11 import X11Keyboard
from tests.capture.desk import watching
from tests.platforms.wayland_back_end import MONITOR, NAME, WINDOW, BackEnd
from tests.platforms.wayland_session import private_session, rgb, wait_for
from tests.sdk.listener import DEADLINE_S


@pytest.fixture(scope="module")
def source_program(tmp_path_factory):
    program = tmp_path_factory.mktemp("source") / "wayland_source"
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "libpipewire-0.3"])
    code = Path(__file__).with_name("wayland_source.c")
    subprocess.run(["cc", code, "-o", program, *shlex.split(flags.decode())], check=True)
    return program


@contextmanager
def fake_desktop():
    with private_session() as session:
        session.start_pipewire()
        session.back_end = BackEnd(session.variables["DBUS_SESSION_BUS_ADDRESS"])
        session.start_portal(NAME, "ScreenCast", "GlobalShortcuts")
        yield session


@pytest.fixture(scope="module")
def shared_session():
    with fake_desktop() as session:
        yield session


@pytest.fixture
def desktop(shared_session, monkeypatch, tmp_path):
    shared_session.enter(monkeypatch, tmp_path)
    shared_session.back_end.reset()
    return shared_session.back_end


@pytest.fixture
def cast(shared_session, source_program, desktop):
    @contextmanager
    def cast(layout="BGRx", session=shared_session, source=None, window="Game"):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        process = session.start(source_program, layout, **pipes)
        session.back_end.node = int(process.stdout.readline())
        source = source or choose_source(None, None, window)
        with closing(process.stdin), watching(source) as seen:
            seen.order, seen.source = process.stdin.write, process
            yield seen

    return cast


def choose(monitor=None, window=None, again=False):
    source = choose_source(monitor, None, window, choose_again=again)
    source.share.close()
    return source.name


def number(frame):
    return rgb(frame)[0, 0, 2]


@pytest.mark.parametrize(
    "layout", ["BGRx", "RGBA", "xRGB", "ABGR", "RGB", "BGR", "xRGB_210LE", "xBGR_210LE"]
)
def test_a_window_is_cut_from_padded_rows_in_any_pixel_order(cast, layout):
    down, across = np.mgrid[4:34, 8:48]
    with cast(layout) as seen:
        pixels = rgb(seen.frame())
    assert (pixels[..., :2] == np.dstack([across, 100 + down])).all()
    assert (pixels[..., 2] > 200).all()


def test_a_still_picture_is_live_and_a_paused_or_damaged_stream_is_not(cast):
    with cast() as seen:
        first = number(seen.frame())
        seen.order(b"e")  # as when only the pointer moves
        assert all(number(seen.frame()) == first for _ in range(8))
        assert not seen.said
        seen.order(b"c")
        seen.status("down", "damaged")
        seen.order(b"n")
        seen.next(FrameMessage, lambda frame: number(frame) > first)
        seen.order(b"p")
        seen.status("hidden", "stopped sending")
        seen.order(b"r")
        seen.next(FrameMessage, lambda frame: number(frame) > first + 1)


@pytest.mark.parametrize("how", ["revoked", "source dies"])
def test_a_share_that_ends_is_a_failure_and_is_not_asked_for_again(cast, desktop, how):
    with cast() as seen:
        seen.frame()
        desktop.revoke() if how == "revoked" else seen.source.kill()
        seen.status("down", "Sharing has ended")
        assert "nothing after that was examined" in str(seen.agent.exception(DEADLINE_S))
    assert len(desktop.selections) == 1


@pytest.mark.parametrize("part", ["pipewire", "portal"])
def test_so_is_the_death_of_a_service(cast, monkeypatch, tmp_path, part):
    with fake_desktop() as session:
        session.enter(monkeypatch, tmp_path)
        with cast(session=session) as seen:
            seen.frame()
            getattr(session, part).kill()
            seen.status("down", "Sharing has ended")
        details = [check.detail for check in check_wayland() if check.status == "warning"]
        assert (
            "PipeWire does not answer" if part == "pipewire" else "no desktop portal"
        ) in details[0]


def test_a_format_that_cannot_be_read_is_explained(cast):
    with cast("NV12") as seen:
        said = str(seen.agent.exception(DEADLINE_S))
    assert "PipeWire" in said and "--hook" in said


def test_a_soak_asks_for_its_window_after_each_launch(cast, desktop):
    sharing = share_for_soak("Game", 20, 0, False, print, lambda: False)
    assert not desktop.selections
    for _ in range(2):
        with cast(source=GameWindow(set, lambda: False, "Game", sharing)) as seen:
            assert rgb(seen.frame()).shape == (30, 40, 3)
            desktop.revoke()
            seen.status("hidden", "the window is closed")
    assert ["restore_data" in each for each in desktop.selections] == [False, True]


def test_a_soak_that_is_refused_the_screen_does_not_start(desktop, run):
    desktop.answer = 1
    assert "was cancelled" in run("soak", "--source", "screen", "--", "true", code=2).err
    assert "was cancelled" in Path("glitchwatch-out", "junit.xml").read_text()


def test_a_monitor_that_the_user_stops_sharing_is_not_restored(cast, desktop):
    desktop.kind = MONITOR
    with cast(window=None) as seen:
        seen.frame()
        desktop.revoke()
        seen.source.kill()
        assert "Sharing has ended" in str(seen.agent.exception(DEADLINE_S))
    assert len(desktop.selections) == 1 and "default" in read_tokens()


def test_each_choice_is_remembered_under_its_own_name(desktop):
    assert choose(window="Game") == "the shared window"
    desktop.kind = MONITOR
    assert choose(monitor=2) == "the shared monitor"
    choose(monitor=2)
    choose(monitor=2, again=True)
    asked = [(each["types"], "restore_data" in each) for each in desktop.selections]
    assert asked == [(WINDOW, False), (MONITOR, False), (MONITOR, True), (MONITOR, False)]
    assert {each["cursor_mode"] for each in desktop.selections} == {1}
    assert set(read_tokens()) == {"window game", "monitor 2"}


def test_a_token_is_replaced_on_each_start_or_dropped(desktop, capsys):
    keep_token("default", "not one that the portal gave")
    choose()
    assert len(read_tokens()["default"]) == 36
    desktop.remembers = False
    choose()
    assert "restore_data" in desktop.selections[-1] and read_tokens() == {}
    assert "will ask again" in capsys.readouterr().err


def test_a_choice_that_cannot_be_kept_still_serves(desktop, capsys):
    token_file().parent.parent.mkdir()
    token_file().parent.touch()
    assert choose() == "the shared window"
    assert "XDG_STATE_HOME" in capsys.readouterr().err


@pytest.mark.parametrize("kind", [MONITOR, None])
def test_window_never_becomes_a_monitor(desktop, kind):
    desktop.kind = kind
    with pytest.raises(GlitchwatchError, match="--window asks for a window"):
        choose(window="Game")
    assert read_tokens() == {}
    wait_for(lambda: desktop.session in desktop.closed)


@pytest.mark.parametrize(("answer", "cause"), [(1, "was cancelled"), (None, "nobody answered")])
def test_a_dialog_that_is_not_accepted_is_explained(desktop, run, monkeypatch, answer, cause):
    desktop.answer = answer
    monkeypatch.setattr(share, "DIALOG_S", 0.3 if answer is None else DEADLINE_S)
    last = run("watch", code=2).err.splitlines()[-1]
    assert cause in last and "Run the command again" in last
    wait_for(lambda: desktop.session in desktop.closed)


def test_the_hotkey_is_a_global_shortcut(desktop):
    pressed, warnings = threading.Event(), []
    with Listener(KeyCombination.parse("ctrl+shift+f8"), pressed.set, warnings.append):
        ((_, wish),) = wait_for(lambda: desktop.shortcuts)
        assert wish["preferred_trigger"] == ("s", "CTRL+SHIFT+F8")
        desktop.press()
        assert pressed.wait(DEADLINE_S) and not warnings


def test_a_refused_shortcut_leaves_xwayland(desktop, desk, monkeypatch):
    monkeypatch.setattr(X11Keyboard, "is_xwayland", lambda _: True)
    desktop.answer, warnings = 1, []
    with Listener(KeyCombination.parse("f8"), print, warnings.append) as listener:
        assert "only in a game that runs under XWayland" in wait_for(lambda: warnings)[0]
        assert listener.is_listening


def test_doctor_says_what_can_be_shared_and_shows_no_dialog(desktop):
    keep_token("soak", "secret")
    checks = list(check_wayland())
    assert {check.status for check in checks} == {"ok"} and not desktop.selections
    assert "monitor or window" in checks[0].detail
    assert checks[2].detail == "remembered choices: soak"
