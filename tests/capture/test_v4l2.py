"""The command and FFmpeg's V4L2 input are real. Only the kernel's driver is a stand-in."""

import os
import signal
import subprocess
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from glitchwatch.capture.hooks.wire import to_pixels
from glitchwatch.sdk.protocol import FrameMessage, Hello
from tests.capture.desk import Watched
from tests.cli.programs import run, started
from tests.sdk.listener import DEADLINE_S


@pytest.fixture
def env(tmp_path):
    library, source = tmp_path / "fake_v4l2.so", Path(__file__).with_name("fake_v4l2.c")
    subprocess.run(["gcc", "-shared", "-fPIC", "-w", "-o", library, source, "-ldl"], check=True)
    for number, name in enumerate(["Webcam", "Webcam", "Cam Link 4K", "Cam Link 4K", "forbidden"]):
        (tmp_path / f"video{number}").write_text(name)
    no_screen = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    return no_screen | {"LD_PRELOAD": str(library), "FAKE_DEV": str(tmp_path)}


def test_a_card_is_read_in_its_best_mode_through_lost_signal_and_replugging(env, tmp_path):
    with (
        Watched() as seen,
        started("capture", "--card", "cam link", "--connect", seen.address, env=env) as capture,
    ):
        assert seen.next(Hello).name == 'card "Cam Link 4K"'
        frames = [seen.frame((320, 180)) for _ in range(12)][2:]
        for one, other in pairwise(frames):  # every second frame of 60, by the card's clock
            period_ns = (other.time_ns - one.time_ns) / (other.sequence - one.sequence)
            assert period_ns == pytest.approx(1e9 / 30, abs=2000)
        (tmp_path / "dark").touch()
        seen.status("down", "HDCP")
        (tmp_path / "dark").unlink()
        seen.frame()
        (tmp_path / "video2").unlink()
        seen.status("down", "unplugged")
        (tmp_path / "video2").write_text("Another webcam")
        for _ in range(6):
            gone = seen.status("down", "unplugged")
        assert seen.all(FrameMessage)[-1].sequence < gone.sequence
        (tmp_path / "video10").write_text("Cam Link 4K")
        assert seen.frame((320, 180)).time_ns > seen.all(FrameMessage)[-2].time_ns + 1e9
        (tmp_path / "dark").touch()
        seen.status("down", "HDCP")
        capture.send_signal(signal.SIGINT)
        assert capture.wait(DEADLINE_S) == 0
    levels = np.unique([to_pixels(frame)[0][90, [0, -1]] for frame in seen.all(FrameMessage)])
    assert levels == pytest.approx([16, 200], abs=1)


def test_a_wrong_name_lists_the_cards_and_a_forbidden_one_gives_the_remedy(env):
    done = run("capture", "--card", "elgato", env=env)
    listed = ["  1  Webcam", "  2  Cam Link 4K", "  3  /dev/video4"]
    assert (done.returncode, done.stderr.splitlines()[1:]) == (2, listed)
    with Watched() as seen:
        done = run("capture", "--card", "3", "--connect", seen.address, env=env)
    assert done.returncode == 2
    assert "Permission denied" in done.stderr and "group `video`" in done.stderr
