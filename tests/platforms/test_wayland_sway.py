"""Headless sway, its own portal and PipeWire, with a game on the screen."""

import json
import os
import signal
import stat
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from jeepney import message_bus
from PIL import Image

from glitchwatch.capture.picker import choose_source
from glitchwatch.capture.screen.wayland.share import Kind, Wish, start_share
from glitchwatch.capture.screen.wayland.tokens import token_file
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.sdk.protocol import FrameMessage
from tests.capture.desk import watching
from tests.platforms.wayland_game import CORNERS
from tests.platforms.wayland_session import WLR, private_session, rgb, wait_for
from tests.sdk.listener import DEADLINE_S, unused_address

GAME = sys.executable, Path(__file__).with_name("wayland_game.py")
GLITCHWATCH = sys.executable, "-m", "glitchwatch"


@pytest.fixture
def sway(monkeypatch, tmp_path):
    with private_session() as session:
        session.start_pipewire()
        session.start_sway("322x180")
        session.start_wlr_portal()
        session.enter(monkeypatch, tmp_path)
        yield session


def corners(pixels):
    return tuple(tuple(pixels[y, x].tolist()) for y in (0, -1) for x in (0, -1))


def await_game(seen, size):
    def shows_it(frame):
        return (frame.width, frame.height) == size and corners(rgb(frame)) == CORNERS

    seen.next(FrameMessage, shows_it)


@contextmanager
def capturing(monitor=None, region=None, window=None):
    source = choose_source(monitor, region, window)
    with watching(source) as seen:
        yield seen


def incidents(kind):
    records = (json.loads(path.read_text()) for path in Path().glob("*/incidents/*/incident.json"))
    return [record for record in records if record["kind"] == kind]


def test_a_monitor_keeps_its_pixels_when_it_is_resized_or_turned_or_the_portal_crashes(sway):
    sway.start(*GAME, "freeze", "600")
    with capturing() as seen:
        await_game(seen, (322, 180))
        sway.tell_sway("output HEADLESS-1 resolution 401x226")
        await_game(seen, (401, 226))
        sway.tell_sway("output HEADLESS-1 transform 90")
        await_game(seen, (226, 401))
        sway.tell_sway("output HEADLESS-1 resolution 400x200 transform flipped-90")
        await_game(seen, (200, 400))
        (pid,) = sway.ask_bus(message_bus.GetConnectionUnixProcessID(WLR))
        os.kill(pid, signal.SIGKILL)
        sway.tell_sway("output HEADLESS-1 transform normal")
        await_game(seen, (400, 200))
    assert sway.dialogs == 1


def test_a_region_is_cut_from_the_monitor_and_must_fit(sway):
    sway.start(*GAME, "freeze", "0")
    with capturing(region="316,174,6,6") as seen:
        seen.next(FrameMessage, lambda frame: (rgb(frame) == CORNERS[3]).all())
        assert rgb(seen.frame()).shape == (6, 6, 3)
        sway.tell_sway("output HEADLESS-1 resolution 200x100")
        seen.status("down", "not all on the shared monitor, which is 200x100")


def test_xwayland_is_not_taken_for_a_screen(sway):
    read_end, write_end = os.pipe()
    sway.start(
        "Xwayland", "-rootless", "-noreset", "-displayfd", str(write_end), pass_fds=[write_end]
    )
    os.close(write_end)
    with os.fdopen(read_end) as pipe:
        display = {"DISPLAY": f":{int(pipe.readline())}"}
    # In a process of its own, since python-xlib cannot talk to two kinds of server.
    words = "capture", "--connect", unused_address(), "--duration", "0.1"
    sway.start(*GLITCHWATCH, *words, more=display).wait(DEADLINE_S)
    assert "Capturing the shared monitor" in sway.log


def test_a_window_is_captured_alone_until_it_closes(sway):
    sway.tell_sway("gaps outer all set 30")
    game = sway.start(*GAME, "freeze", "600")
    wait_for(lambda: "drawn at 262x120" in sway.log)
    sway.choose(f"Window: {sway.await_window()}")
    with capturing(window="Scroller") as seen:
        await_game(seen, (262, 120))
        game.kill()
        assert "Sharing has ended" in str(seen.agent.exception(DEADLINE_S))


def test_the_permission_is_remembered_privately_until_chosen_again(sway):
    for _ in range(3):
        choose_source(1, None, None).share.close()
    assert sway.dialogs == 1
    assert stat.S_IMODE(token_file().stat().st_mode) == 0o600
    sway.choose("")
    with pytest.raises(GlitchwatchError, match="cancelled"):
        choose_source(1, None, None, choose_again=True)
    assert sway.dialogs == 2


def test_watch_finds_a_freeze_though_no_picture_comes(sway):
    watch = sway.start(*GLITCHWATCH, "watch", "--device", "cpu", "--fps", "15")
    wait_for(lambda: "monitor connected" in sway.log)
    sway.start(*GAME, "freeze", "3")
    wait_for(lambda: "freeze" in sway.log.partition("monitor connected")[2])
    watch.terminate()
    assert watch.wait(DEADLINE_S) == 0, sway.log
    (freeze,) = incidents("freeze")
    folder = Path("glitchwatch-out", "incidents", freeze["id"])
    assert corners(np.array(Image.open(folder / "frame.png").convert("RGB"))) == CORNERS
    assert freeze["clip_duration_s"] > 3


def test_a_soak_needs_nobody_across_crashes(sway):
    keep = "--source", "screen", "--device", "cpu", "--fps", "10"
    start_share(Wish(Kind.MONITOR, "soak", ""), print).close()
    sway.choose("")
    soak = sway.start(*GLITCHWATCH, "soak", *keep, "--", *GAME, "crash", "1")
    wait_for(lambda: len(incidents("crash")) >= 2)
    soak.terminate()
    assert soak.wait(DEADLINE_S) in (1, 2) and sway.dialogs == 1, sway.log
    assert all(crash["width"] == 322 for crash in incidents("crash"))
