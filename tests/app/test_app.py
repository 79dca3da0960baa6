"""`glitchwatch app` on X11. tests/platforms/test_windows.py has it on Windows."""

import os
from pathlib import Path

import pytest

from glitchwatch.app import game
from glitchwatch.app.game import GamePresence, other_windows
from glitchwatch.app.playtest import Playtest
from glitchwatch.app.progress import Phase
from glitchwatch.app.wording import for_tester
from glitchwatch.capture.screen.desktop import open_desktop
from glitchwatch.capture.source import list_windows
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.store.folders import Store
from tests.app.tester import AppWindow, issue_titles, note_opened, opened, press_hotkey
from tests.cli.programs import PATIENCE_S, started, write_magenta_model
from tests.clips.made import decode
from tests.daemon.rig import until


def test_stop_opens_the_triage_page_with_the_testers_clip(desk, tmp_path, monkeypatch):
    checkout = Path(game.__file__).parents[2]
    monkeypatch.chdir(tmp_path)
    for name, value in ("HOME", tmp_path), ("PYTHONPATH", checkout):
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("BROWSER", str(note_opened(tmp_path)))
    model = write_magenta_model(tmp_path / "magenta.onnx")
    desk.window("Quest 勇者", (576, 324, 64, 36))
    with started("app", "--model", model, "--device", "cpu", "--game", "Quest") as app:
        window = AppWindow()
        window.start_watching_the_first()
        next(line for line in app.stdout if "to save a clip" in line)
        press_hotkey()
        next(line for line in app.stdout if "Pending: manual" in line)
        window.click_main_button()
        (address,) = until(opened)
        assert "Marked by the tester" in issue_titles(address)
        app.terminate()
        assert app.wait(PATIENCE_S) == 0
    (clip,) = Store(tmp_path / "glitchwatch-out").listing().incidents
    assert (clip.record.game, clip.record.width) == ("Quest", 64)
    assert decode(clip.folder / "clip.mp4")


def refuse():
    raise GlitchwatchError("Incidents cannot be saved. Give --out a folder.")


def crash():
    os._exit(5)


@pytest.mark.parametrize(
    ("make_run", "said"),
    [(refuse, "Incidents cannot be saved. Show this to"), (crash, "by itself (code 0x5)")],
)
def test_a_playtest_that_fails_says_why(desk, make_run, said):
    desk.window("Quest")
    playtest = Playtest(list_windows()[0], make_run, 30)
    playtest.finish()
    assert playtest.progress.phase is Phase.ENDED and said in playtest.progress.failure


@pytest.mark.parametrize(
    ("cause", "advice", "reworded"),
    [
        ("No frame was examined.", "Check the source, and run `glitchwatch doctor`.", "Keep the"),
        ("F8 does not work.", "Give --hotkey another. In a terminal, m saves a clip.", "Close any"),
        (
            "It failed.",
            "It is not examined. Run `glitchwatch doctor`, or try --device cpu.",
            "It is",
        ),
        ("--device cuda cannot be used.", "Use --model default. Or give --profile.", "Show this"),
        ("C:\\a--b is full.", "Delete C:\\a--b.", "Delete C:\\a--b."),
    ],
)
def test_advice_needs_no_terminal(cause, advice, reworded):
    said = for_tester(f"{cause} {advice}")
    assert said.startswith(f"{cause} {reworded}") and said.count(reworded) == 1
    assert not any(word in said.removeprefix(cause) for word in (" --", "`", "terminal"))


def test_a_real_x_server_in_a_wayland_session_has_its_windows_listed(desk, monkeypatch):
    monkeypatch.setenv("WAYLAND_DISPLAY", "wayland-0")
    desk.window("Quest")
    monkeypatch.setattr(os, "getpid", lambda: -1)
    assert [window.title for window in other_windows()] == ["Quest"]


def test_a_game_that_replaces_its_window_has_not_closed(desk, monkeypatch):
    first = desk.window("Quest")
    presence = GamePresence(open_desktop(), list_windows()[0])
    first.destroy()
    desk.window("Quest - a browser", app="browser")
    assert not presence.has_closed()
    second = desk.window("Quest (fullscreen)")
    monkeypatch.setattr(game, "_RUNNING_GRACE_S", 0)
    assert not presence.has_closed()
    second.destroy()
    desk.x.sync()
    assert presence.has_closed()


def test_the_list_leaves_out_our_own_window(desk):
    desk.window("glitchwatch")
    assert list_windows() and not other_windows()


def test_with_no_screen_it_says_what_to_use(monkeypatch, run):
    monkeypatch.delenv("DISPLAY", raising=False)
    assert "`glitchwatch watch`" in run("app", code=2).err
