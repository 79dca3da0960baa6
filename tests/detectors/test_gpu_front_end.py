"""The graph that a GPU is given, run here by ONNX Runtime's CPU provider."""

from functools import partial

import numpy as np
import pytest

from glitchwatch.core.device import Device
from glitchwatch.detectors import runtime
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.gpu_front_end import (
    batch_for,
    differences_from_cpu,
    joined,
    probe_picture,
)
from glitchwatch.detectors.still.model_file import find_model
from glitchwatch.detectors.still.residual2 import as_graph, model_inputs, shrinking
from tests.detectors.tiny_model import write_tiny_model


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return write_tiny_model(tmp_path_factory.mktemp("model") / "tiny.onnx").read_bytes()


@pytest.mark.parametrize("size", [(180, 320), (367, 643), (1083, 325), (1803, 331), (723, 1283)])
def test_the_graph_differs_from_opencv_only_by_rounding(tiny, size, monkeypatch):
    monkeypatch.setattr(shrinking, "_MAX_PIXELS", 900_000)  # so that the last is halved first
    pictures = [probe_picture(size, seed) for seed in range(2 if size[0] < 400 else 1)]
    session = runtime.open_cpu_session(joined(tiny, size, len(pictures)), 1)
    for gaps in differences_from_cpu(partial(runtime._run, session), pictures):
        assert gaps.max() <= 1
        assert gaps.mean() < 0.1


def test_where_nothing_is_resized_the_default_model_answers_as_on_the_cpu(game_frames):
    size, picture = (360, 640), game_frames[0]
    session = runtime.open_cpu_session(joined(find_model("default").read_bytes(), size), 1)
    frame = {session.get_inputs()[0].name: picture[None]}
    detail, texture, specialists = session.run(["detail", "texture", "specialists"], frame)
    expected = model_inputs(picture)
    assert np.array_equal(detail[0], expected["detail"])
    assert np.array_equal(texture[0, :20], expected["texture"][:20])
    (reading,) = Ensemble("default", Device.CPU).read([picture])
    assert specialists[0] == pytest.approx(reading.specialists, abs=1e-3)


def test_the_probe_gives_every_channel_something_to_get_wrong():
    for grid in model_inputs(probe_picture((360, 640))).values():
        assert np.ptp(grid, axis=(1, 2)).min() > 30


def test_larger_frames_go_in_smaller_batches():
    assert [batch_for((height, height * 16 // 9)) for height in (1080, 1440, 4320)] == [4, 2, 1]


def test_frames_of_extreme_shapes_are_left_to_the_cpu():
    sizes = (179, 640), (360, 319), (180, 16384), (1440, 5120), (4320, 7680)
    assert [as_graph.supports(size) for size in sizes] == [False, False, False, True, True]
