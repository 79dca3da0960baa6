"""A card whose driver resets."""

import gc
import threading
from itertools import count

import numpy as np
import pytest

from glitchwatch.core.device import Device
from glitchwatch.daemon.listener import ANY_FREE_PORT
from glitchwatch.daemon.server import Settings
from glitchwatch.detectors import runtime
from glitchwatch.detectors.runtime import GpuSession, Session
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.live.run import LiveRun
from glitchwatch.system.signals import StopRequests
from tests.daemon.rig import Sender, until
from tests.detectors.fake_gpu import CUDA, card_fixture  # noqa: F401
from tests.detectors.tiny_model import write_tiny_model
from tests.pipeline.scene import frames


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return write_tiny_model(tmp_path_factory.mktemp("model") / "tiny.onnx")


def red(level):
    return {
        "detail": np.full((1, 6, 180, 320), level, np.uint8),
        "texture": np.zeros((1, 24, 90, 160), np.uint8),
    }


def on_gpu(tiny):
    def open_gpu(device):
        return GpuSession(tiny.read_bytes, device, lambda run: run(["score"], red(0)))

    session = Session(tiny.read_bytes())
    session.move_to(Device.AUTO, open_gpu)
    return session


def device_after_a_right_answer(session):
    assert session.run(red(51))["score"] == pytest.approx([0.2])
    return session.device


def test_every_picture_is_read_right_through_resets_and_all_goes_back_to_the_gpu(card, tiny):
    ensemble, numbers = Ensemble(tiny), count()

    def examine():
        level = next(numbers) % 250
        (prediction,) = ensemble.examine([np.full((180, 320, 3), (level, 0, 0), np.uint8)])
        assert round(prediction.score * 255) == level

    def is_all_on_the_gpu():
        before = len(card.uploads)
        examine()
        return ensemble.provider == "directml" and card.uploads[before:] == [["glitchwatch/frame0"]]

    for _ in range(2):
        until(is_all_on_the_gpu)
        card.reset()
        opens = card.opens
        until(lambda: examine() or card.opens > opens + 1)  # noqa: B023
        assert ensemble.provider == "cpu"
        card.is_up = True
    until(is_all_on_the_gpu)
    (said,) = [said for said in ensemble.fallback_reasons if said.startswith("The model")]
    assert "directml failed (887A0005" in said and "address" not in said


def test_an_idle_model_does_not_keep_another_from_coming_back(card, tiny):
    busy, idle = on_gpu(tiny), on_gpu(tiny)
    card.reset()
    assert device_after_a_right_answer(busy) is Device.CPU
    card.is_up = True
    until(lambda: device_after_a_right_answer(busy) is Device.DIRECTML)
    until(lambda: device_after_a_right_answer(idle) is Device.DIRECTML)


def test_one_model_s_own_failure_leaves_another_on_the_gpu(card, tiny):
    failing, other = on_gpu(tiny), on_gpu(tiny)
    with pytest.raises(Exception, match="invalid dimensions"):
        failing.run(red(0) | {"detail": np.zeros((1, 6, 1, 1), np.uint8)})
    until(lambda: device_after_a_right_answer(failing) is Device.DIRECTML)
    assert (other.device, other.fallback_reasons, card.opens) == (Device.DIRECTML, [], 3)


def test_a_gpu_that_answers_nonsense_is_lost(card, tiny):
    session = on_gpu(tiny)
    card.fault = lambda outputs: [output * np.nan for output in outputs]
    card.reset()
    assert device_after_a_right_answer(session) is Device.CPU
    assert "not a number" in session.fallback_reasons[0]


def test_a_gpu_that_hangs_is_lost_and_comes_back_once_it_lets_go(card, tiny, monkeypatch):
    session, lets_go = on_gpu(tiny), threading.Event()
    card.fault = lambda _: lets_go.wait() and card.fail()
    card.reset()
    with monkeypatch.context() as patch:
        patch.setattr(runtime, "_GPU_TIMEOUT_S", 0.01)
        assert device_after_a_right_answer(session) is Device.CPU
    assert "does not answer" in session.fallback_reasons[0]
    card.is_up = True
    lets_go.set()
    until(lambda: device_after_a_right_answer(session) is Device.DIRECTML)


def test_a_failed_cuda_session_is_tried_again_and_never_freed(card, tiny):
    card.provider = CUDA
    session = on_gpu(tiny)
    card.resets = 1
    until(lambda: device_after_a_right_answer(session) is Device.CPU and len(card.uploads) > 3)
    gc.collect()
    assert len(card.sessions) == 1
    card.resets = 0  # as when the game gives memory back
    until(lambda: device_after_a_right_answer(session) is Device.CUDA)
    assert card.opens == 1


def test_a_live_run_says_once_that_the_gpu_is_lost_and_fails_no_frame(card, tiny, tmp_path, capsys):
    def play(daemon, _):
        game = Sender(daemon.address)
        for frame in frames(1, fps=5, size=(320, 180)):
            game.frame(frame)
        game.sync()
        account = until(lambda: (now := daemon.status()[0].account).frames_examined >= 3 and now)
        assert account.frames_failed == 0
        game.socket.close()

    run = LiveRun("test", Settings(ANY_FREE_PORT), tmp_path, tiny, Device.AUTO, json=False)
    card.reset()
    run.execute(StopRequests(), None, play)
    said = capsys.readouterr().err
    assert said.count("The model runs on the CPU for now") == 1
    assert "The detector failed" not in said
