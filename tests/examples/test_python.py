"""The examples of the Python interface, installed and run as their pages say."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from glitchwatch.capture.files.search import Video
from glitchwatch.demo.game import FOOTAGE
from tests.cli.programs import json_lines, run, write_video
from tests.hooks.rig import REPOSITORY

EXAMPLES = REPOSITORY / "examples"


def write_play(path, paint):
    with Video(FOOTAGE) as video:
        frames = [
            replace(frame, picture=frame.rgb().copy())
            for frame, _ in zip(video.frames(), range(90), strict=False)
        ]
    for frame in frames:
        paint(frame.pixels, frame.time_s)
    return write_video(path, frames)


def health_bar(pixels, time_s):
    height, width = pixels.shape[:2]
    pixels[int(0.85 * height) :] = 60
    if not 1 <= time_s < 2:
        pixels[int(0.9 * height) : int(0.95 * height), int(0.05 * width) : width // 4] = 200, 0, 0


def test_the_installed_hud_detector_works_in_scans_profiles_and_issues(tmp_path):
    install = "-m", "uv", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "site"
    subprocess.run([sys.executable, *install, EXAMPLES / "hud_detector"], check=True)
    path = os.pathsep.join([str(tmp_path / "site"), os.environ.get("PYTHONPATH", "")])
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": path}}
    video = write_play(tmp_path / "play.mp4", health_bar)

    scanned = run("scan", video, "--json", **options)
    (found,) = json.loads(scanned.stdout)["incidents"]
    assert (scanned.returncode, found["kind"]) == (1, "missing_hud")
    assert (found["start_s"], found["end_s"]) == pytest.approx((1, 2), abs=0.25)
    (issue,) = json_lines(run("issues", "--json", **options).stdout)
    assert issue["title"] == "Missing hud at the bottom left"

    (tmp_path / "game.toml").write_text("[kinds]\nmissing_hud = false\n")
    assert run("scan", video, "--profile", "game.toml", **options).returncode == 0


def test_the_pytest_example_fails_on_the_recording_with_a_glitch(tmp_path):
    def missing_texture(pixels, time_s):
        if 1 <= time_s < 2:
            pixels[60:160, 100:300] = 255, 0, 255

    (tmp_path / "recordings").mkdir()
    write_play(tmp_path / "recordings" / "broken.mp4", missing_texture)
    write_play(tmp_path / "recordings" / "clean.mp4", lambda *_: None)
    shutil.copy(EXAMPLES / "test_recordings.py", tmp_path)
    command = sys.executable, "-m", "pytest", "test_recordings.py"
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "1 failed, 2 passed" in printed
    assert "[broken.mp4]" in printed and "missing_texture at 1.0 s" in printed
