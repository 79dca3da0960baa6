"""Holds the shipped models to what they did when they were committed."""

import json
import os
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

import glitchwatch
from glitchwatch.capture.files.search import read_picture
from glitchwatch.core.device import Device
from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.core.odds import logit
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.model_file import SHIPPED
from glitchwatch.evaluate.boxes import bounds, lands_on
from glitchwatch.glitchify import paint

SET = Path(__file__).parents[1] / "data" / "regression"
OLDEST_RUNTIME = Path(sys.prefix) / "oldest-runtime"
FIRST_STAGE_SCORES = """
import pathlib, sys
from glitchwatch.capture.files.search import read_picture
from glitchwatch.detectors.still.ensemble import Device, Ensemble
pictures = [read_picture(path) for path in sorted(pathlib.Path(sys.argv[2]).glob("*.webp"))]
print([each.score for each in Ensemble(sys.argv[1], Device.CPU).examine(pictures)])
"""
TEST_GAMES = {"supertuxkart", "redeclipse", "0ad", "chromium-bsu", "supertux", "wesnoth"}


@pytest.fixture(scope="module")
def default():
    return Ensemble("default", Device.CPU)


def pictures(prefix):
    return [read_picture(path) for path in sorted(SET.glob(f"{prefix}-*.webp"))]


def test_clean_frames_pass_and_real_faults_are_found_and_named(default):
    found = {each.path.stem: each.kind for each in glitchwatch.scan(SET, device="cpu").incidents}
    found.pop("fault-torcs-wireframe", None)  # which is named, but stays under the threshold
    assert found == {
        "fault-torcs-exploding_vertices": "broken_geometry",
        "fault-torcs-missing_texture": "missing_texture",
        "fault-torcs-texture_garbage": "texture_garbage",
    }
    assert [prediction.glitch for prediction in default.examine(pictures("clean"))] == [False] * 8
    faults = default.examine(pictures("fault"))
    assert [prediction.kind for prediction in faults] == [*found.values(), "broken_geometry"]
    assert all(prediction.specialists[prediction.kind] > 0.6 for prediction in faults)


def test_painted_glitches_are_found_named_and_placed(default):
    found = named = placed = 0
    for number, kind in enumerate(SINGLE_FRAME_KINDS):
        for seed, picture in enumerate(pictures("clean")[number % 2 :: 2]):
            painted = paint(picture, kind, 2**40 + seed, severity=0.7)
            (prediction,) = default.examine([painted.pixels])
            if painted.visible and prediction.glitch:
                found += 1
                named += prediction.kind == kind
                placed += lands_on(prediction.box, painted.mask, bounds(painted.mask))
    assert found >= 32, (found, named, placed)
    assert named >= 0.9 * found
    assert placed >= 0.9 * found


def test_the_models_are_small_portable_and_ignorant_of_the_test_games():
    files = sorted(SHIPPED.glob("*.onnx"))
    assert [path.stem for path in files] == ["default", "paper"]
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*.onnx")) < 40_000_000
    for path in files:
        assert {each.domain: each.version for each in onnx.load(path).opset_import}[""] == 18
        assert not TEST_GAMES & set(Ensemble(path, Device.CPU).info.games)


@pytest.mark.skipif(not OLDEST_RUNTIME.is_dir(), reason="scripts/test installs ONNX Runtime 1.24")
@pytest.mark.parametrize("model", ["default", "paper"])
def test_onnx_runtime_1_24_gives_the_same_scores(model):
    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(OLDEST_RUNTIME), "ORT_DISABLE_TELEMETRY": "1"}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, text=True).stdout

    assert python("-c", "import onnxruntime; print(onnxruntime.__version__)").startswith("1.24.")
    predictions = Ensemble(model, Device.CPU).examine(pictures("*"))
    assert json.loads(python("-c", FIRST_STAGE_SCORES, model, SET)) == pytest.approx(
        [prediction.score for prediction in predictions], abs=2e-3
    )
    # The second stage rounds to bytes in every layer, and each runtime rounds a little otherwise.
    lines = python("-m", "glitchwatch", "scan", SET, "--model", model, "--json", "--no-save")
    ours = [glitchwatch.scan(path, model=model) for path in sorted(SET.glob("*.webp"))]
    for theirs, result in zip(map(json.loads, lines.splitlines()), ours, strict=True):
        assert theirs["glitch"] == result.glitch
        assert logit(theirs["score"], 1e-3) == pytest.approx(logit(result.score, 1e-3), abs=1)
