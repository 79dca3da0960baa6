import os

import pytest

from glitchwatch.capture.screen import follow, game_window
from glitchwatch.capture.screen.backends import Monitors
from glitchwatch.capture.screen.follow import OutOfView
from glitchwatch.capture.screen.game_window import GameWindow
from glitchwatch.capture.screen.geometry import Rect
from tests.capture.desk import Desk
from tests.capture.test_other_desktops import AREA, MONITORS, Window, fake_macos, fake_windows


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    monkeypatch.setattr(follow, "SETTLE_S", 0)
    monkeypatch.setattr(game_window, "_SEARCH_S", -1)
    monkeypatch.setattr(game_window, "_SEARCH_AGAIN_S", -1)


def assert_unseen(locate, reason):
    with pytest.raises(OutOfView, match=reason):
        locate(Monitors(tuple(MONITORS), 2))


def test_the_largest_window_of_the_games_processes_is_taken(x_display, monkeypatch):
    monkeypatch.setenv("DISPLAY", x_display)
    desk, pids, locks, monitors = Desk(x_display), set(), [], Monitors(tuple(MONITORS), 2)
    source = GameWindow(lambda: pids, lambda: bool(locks))
    desk.window("Splash", (400, 200, 100, 50))
    with source.locator() as locate:
        assert_unseen(locate, "no window")
        pids.add(os.getpid())
        assert locate(monitors) == Rect.sized(400, 200, 100, 50)
        desk.window("", (10, 10, 300, 150))
        assert locate(monitors) == Rect.sized(10, 10, 300, 150)
        locks.append(True)
        assert_unseen(locate, "locked")
    with GameWindow(set, bool, "SPLASH").locator() as locate:
        assert locate(monitors) == Rect.sized(400, 200, 100, 50)


@pytest.mark.parametrize("fake", [fake_windows, fake_macos])
@pytest.mark.parametrize(("app", "is_its_fault"), [("Mail", 0), ("Unity3D", 1), ("Ghost", 1)])
def test_only_its_own_dialog_or_ghost_is_held_against_it(fake, monkeypatch, app, is_its_fault):
    stack = [Window(11, "", "Unity3D")]
    fake(stack, monkeypatch)
    source = GameWindow(lambda: {len("Unity3D")}, bool)
    with source.locator() as locate:
        assert locate(Monitors(tuple(MONITORS), 2)) == AREA
        stack.insert(0, Window(12, "Dialog", app, Rect.sized(-900, 200, 300, 100)))
        assert_unseen(locate, "covers it")
    assert source.is_game_at_fault == is_its_fault
