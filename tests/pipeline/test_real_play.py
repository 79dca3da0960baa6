"""Holds the shipped models, together, to what they find in real play."""

import json
from pathlib import Path

import pytest

from glitchwatch.corpus.labels import Glitch
from glitchwatch.corpus.takes import find_takes
from glitchwatch.evaluate.video.matching import match
from glitchwatch.evaluate.video.segment import Detection

TAKES = find_takes(Path(__file__).parents[1] / "data" / "play")


@pytest.mark.parametrize("video", TAKES, ids=lambda video: video.stem)
def test_every_staged_glitch_is_found_and_nothing_else(run, video):
    printed = run("scan", video, "--no-save", "--json", "--device", "cpu", code=1)
    fields = "kind", "start_s", "end_s", "score"
    incidents = json.loads(printed.out)["incidents"]
    alarms = [Detection(**{name: each[name] for name in fields}) for each in incidents]
    glitches = [Glitch.model_validate(label) for label in TAKES[video].labels]
    outcome = match(glitches, alarms)
    assert len(glitches) >= 3
    assert [
        glitch for glitch, found in zip(glitches, outcome.found, strict=True) if not found
    ] == []
    assert outcome.false == ()
