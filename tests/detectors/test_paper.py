import subprocess
import sys

import numpy as np
import pytest

from glitchwatch.core.device import Device
from glitchwatch.core.kinds import PAPER_KINDS
from glitchwatch.detectors.paper.front_end import model_inputs
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.model_file import find_model
from glitchwatch.glitchify import paint


@pytest.fixture(scope="module")
def shipped():
    return Ensemble("paper", Device.CPU)


@pytest.mark.parametrize(
    "size", [(1, 1), (3, 5000), (5000, 3), (67, 131), (481, 855), (1080, 1920)]
)
def test_any_size_gives_the_same_finite_arrays(size, game_frames):
    expected = model_inputs(game_frames[0])
    found = model_inputs(np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8))
    assert found.keys() == expected.keys()
    for name, array in found.items():
        assert (array.shape, array.dtype) == (expected[name].shape, expected[name].dtype)
        assert np.isfinite(array).all()


def test_a_read_only_view_gives_what_a_copy_gives(game_frames):
    view = game_frames[0][::-1, 3:, ::-1]
    view.flags.writeable = False
    for found, expected in zip(
        *(model_inputs(p).values() for p in (view, view.copy())), strict=True
    ):
        np.testing.assert_array_equal(found, expected)


def test_the_shipped_model_is_small_and_knows_no_test_game(shipped):
    assert find_model("paper").stat().st_size < 6e6
    assert shipped.info.kinds == PAPER_KINDS
    assert "torcs" in shipped.info.games
    assert "supertuxkart" not in shipped.info.games


def test_clean_frames_pass_in_a_batch_as_they_do_alone(shipped, game_frames):
    together = shipped.examine(game_frames)
    assert not any(prediction.glitch for prediction in together)
    assert shipped.examine(game_frames[2:3])[0].score == pytest.approx(together[2].score, abs=1e-4)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_screen_is_no_glitch(shipped, level):
    assert not shipped.examine([np.full((360, 640, 3), level, np.uint8)])[0].glitch


@pytest.mark.parametrize("kind", ["triangulation", "stuttering", "line_pixelation", "morse_code"])
def test_severe_glitches_are_flagged(shipped, game_frames, kind):
    painted = paint(game_frames[1], kind, 1, preset="paper", severity=0.9)
    assert shipped.examine([painted.pixels])[0].glitch


def test_running_it_imports_no_training_library():
    script = """
import sys, numpy
from glitchwatch.detectors.still.ensemble import Device, Ensemble
Ensemble("paper", Device.CPU).examine([numpy.zeros((90, 160, 3), numpy.uint8)])
print(sorted({"sklearn", "scipy", "torch", "onnx"} & set(sys.modules)))
"""
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert result.stdout.strip() == "[]"
