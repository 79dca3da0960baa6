"""The examples in their real engines, on a real X server, against the real daemon."""

import os
import subprocess
import sys
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import pytest

from glitchwatch.sdk.protocol import Context, FrameMessage
from glitchwatch.store.folders import Pending
from tests.daemon.rig import DEADLINE_S, until
from tests.hooks.rig import REPOSITORY, daemon, rgb
from tests.sdk.listener import unused_address

SKY, GRASS, SUN, WOOD = (110, 170, 235), (60, 150, 60), (250, 220, 70), (150, 100, 50)
ENGINES = pytest.mark.parametrize("engine", ["pygame", "panda3d"])


def by_level(witness):
    level = None
    for message in witness.all(Context, FrameMessage):
        if isinstance(message, Context):
            level = message.values.get("level")
        else:
            yield message, level


def has_played(witness):
    """Until the bug is found, and the player has got past it."""
    levels = [level for _, level in by_level(witness)]
    kinds = [event.kind for event in list(witness.events) if isinstance(event, Pending)]
    return "missing_texture" in kinds and ("warehouse", "meadow") in pairwise(levels)


@contextmanager
def playing(engine, display, home, *arguments):
    command = [sys.executable, REPOSITORY / "examples" / f"{engine}_game.py", *arguments]
    env = os.environ | {"DISPLAY": display, "HOME": home, "LP_NUM_THREADS": "1"}
    with subprocess.Popen(command, env=env) as game:
        try:
            yield game
        finally:
            game.kill()


@ENGINES
def test_the_picture_and_the_incident_are_right(engine, x_display, tmp_path):
    with daemon(tmp_path / "out") as witness:
        arguments = "--connect", witness.address, "--frames", "24", "--rounds", "10000"
        with playing(engine, x_display, tmp_path, *arguments) as game:
            until(lambda: game.poll() is not None or has_played(witness))
            assert game.poll() is None
        witness.finish()
    picture = next(rgb(frame) for frame, level in by_level(witness) if level == "meadow")
    assert picture.shape == (360, 640, 3)
    # The sun is in the top left, which tells a mirrored picture from the right one too.
    for (x, y), colour in {
        (60, 50): SUN,
        (580, 50): SKY,
        (60, 340): GRASS,
        (330, 200): WOOD,
    }.items():
        assert np.allclose(picture[y, x], colour, atol=2), (x, y, picture[y, x])
    states = [context.values.get("game_state") for context in witness.all(Context)]
    assert ("loading", None) in pairwise(states)
    record = next(one.record for one in witness.saved() if one.record.kind == "missing_texture")
    assert record.game.lower() == f"{engine} example"
    assert (record.context["level"], "game_state" in record.context) == ("warehouse", False)
    assert len(record.context["camera"]) == {"pygame": 2, "panda3d": 3}[engine]
    assert {"level": "warehouse"} in [marker.data for marker in record.markers]
    assert witness.result.messages_refused == 0


@ENGINES
def test_it_plays_to_the_end_with_no_daemon(engine, x_display, tmp_path):
    arguments = "--connect", unused_address(), "--frames", "2"
    with playing(engine, x_display, tmp_path, *arguments) as game:
        assert game.wait(DEADLINE_S) == 0
