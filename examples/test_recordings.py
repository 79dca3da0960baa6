"""Fails if a video in recordings/ shows a glitch. Run it with `pytest test_recordings.py`."""

from pathlib import Path

import pytest

import glitchwatch

VIDEOS = sorted(Path("recordings").glob("*.mp4"))


def test_there_are_recordings() -> None:
    assert VIDEOS


@pytest.mark.parametrize("video", VIDEOS, ids=lambda video: video.name)
def test_the_recording_shows_no_glitch(video: Path) -> None:
    result = glitchwatch.scan(video, out="glitchwatch-out")
    found = [f"{each.kind} at {each.start_s:.1f} s: {each.folder}" for each in result.incidents]
    assert not found, "\n".join(found)
