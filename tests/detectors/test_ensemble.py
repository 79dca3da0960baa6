import numpy as np
import onnx
import pytest

from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.daemon.listener import ANY_FREE_PORT
from glitchwatch.daemon.server import Settings
from glitchwatch.detectors import runtime
from glitchwatch.detectors.locate import box_around
from glitchwatch.detectors.still import gpu_front_end
from glitchwatch.detectors.still.ensemble import BATCH, Ensemble
from glitchwatch.live.run import LiveRun
from glitchwatch.system.signals import StopRequests
from tests.daemon.rig import Sender
from tests.detectors.tiny_model import write_tiny_model
from tests.pipeline.scene import frames

CUDA, DML, CPU = "CUDAExecutionProvider", "DmlExecutionProvider", "CPUExecutionProvider"


@pytest.fixture
def tiny(tmp_path):
    return write_tiny_model(tmp_path / "tiny.onnx")


def picture(colour, height=360, width=640):
    pixels = np.zeros((height, width, 3), np.uint8)
    pixels[height // 2 :, width // 4 : width // 2] = colour
    return pixels


def test_a_finding_names_the_kind_and_the_place(tiny):
    red, green, dim = Ensemble(tiny, Device.CPU).examine(
        [picture((255, 0, 0)), picture((0, 204, 0), 1080, 1920), picture((51, 0, 0))]
    )
    assert (red.glitch, red.kind, red.score, red.box) == (True, "shapes", 1, (0.25, 0.5, 0.5, 1))
    assert (green.kind, green.box) == ("shader", red.box)
    assert green.specialists == pytest.approx({"shapes": 0, "shader": 0.8})
    assert (dim.glitch, dim.score) == (False, pytest.approx(0.2))


def test_findings_keep_their_order_across_batches(tiny):
    levels = range(10, 10 + 2 * BATCH + 1)
    assert levels_in(Ensemble(tiny, Device.CPU).examine(reds(levels))) == list(levels)


def test_a_stray_warm_cell_does_not_stretch_the_box():
    heat = np.zeros((10, 10), np.float32)
    heat[2:6, 1:5], heat[9, 9] = 1, 0.9
    assert box_around(heat) == (0.1, 0.2, 0.5, 0.6)


def test_a_score_that_is_not_a_number_is_an_error_and_not_a_clean_frame(tmp_path):
    model = write_tiny_model(tmp_path / "nan.onnx", white="0.0")
    with pytest.raises(GlitchwatchError, match="not a number"):
        Ensemble(model, Device.CPU).examine([picture((9, 9, 9))])


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"format": 99}, "format 99.*Upgrade"), ({"front_end": "later-9"}, "later-9.*Upgrade")],
)
def test_a_model_from_a_later_release_is_refused(tmp_path, changes, message):
    with pytest.raises(GlitchwatchError, match=message):
        Ensemble(write_tiny_model(tmp_path / "later.onnx", **changes))


def test_files_that_are_not_models_are_refused_by_name(tmp_path, tiny):
    with pytest.raises(GlitchwatchError, match=r"no model 'defualt'.*default"):
        Ensemble("defualt")
    (tmp_path / "cut.onnx").write_bytes(tiny.read_bytes()[:100])
    with pytest.raises(GlitchwatchError, match=r"cut\.onnx cannot be loaded"):
        Ensemble(tmp_path / "cut.onnx")
    foreign = onnx.load(tiny)
    foreign.ClearField("metadata_props")
    onnx.save(foreign, tmp_path / "foreign.onnx")
    with pytest.raises(GlitchwatchError, match=r"foreign\.onnx is an ONNX file without"):
        Ensemble(tmp_path / "foreign.onnx")


@pytest.fixture
def machine(monkeypatch):
    """ONNX Runtime as a GPU build behaves: it lists a provider, and may quietly use the CPU."""
    ort = runtime.onnxruntime()
    real, seen = ort.InferenceSession, {"uploads": [], "downloads": [], "spoil": None}

    def install(listed, works):
        class Session(real):
            def __init__(self, model, options, providers, **more):
                self.asked = providers[0][0]
                seen[self.asked] = options.enable_mem_pattern
                super().__init__(model, options, providers=[CPU], **more)

            def get_providers(self):
                return [self.asked, CPU] if works and self.asked != CPU else [CPU]

            def run(self, names, inputs):
                assert all(array.dtype == np.uint8 for array in inputs.values())
                seen["uploads"].append([array.shape for array in inputs.values()])
                seen["downloads"].append(names)
                outputs = super().run(names, inputs)
                is_spoilt = seen["spoil"] and "detail" not in inputs
                return seen["spoil"](outputs) if is_spoilt else outputs

        monkeypatch.setattr(ort, "InferenceSession", Session)
        monkeypatch.setattr(ort, "get_available_providers", lambda: [listed, CPU])
        monkeypatch.setattr(ort, "preload_dlls", lambda: print("loading libraries"))
        return seen

    return install


def reds(levels, height=180, width=320):
    return [picture((level, 0, 0), height, width) for level in levels]


def levels_in(predictions):
    return [round(prediction.score * 255) for prediction in predictions]


def grids(count):
    return [(count, 6, 180, 320), (count, 24, 90, 160)]


@pytest.mark.parametrize(("listed", "name"), [(CUDA, "cuda"), (DML, "directml")])
def test_a_gpu_is_sent_only_frames_and_gives_back_only_answers(machine, tiny, listed, name, capsys):
    seen = machine(listed, works=True)
    ensemble = Ensemble(tiny)
    assert levels_in(ensemble.examine(reds([10, 20]))) == [10, 20]
    assert (ensemble.provider, ensemble.fallback_reasons) == (name, [])
    assert seen["uploads"][-2:] == [[(1, 180, 320, 3)]] * 2
    assert seen["downloads"][-2:] == [["score", "specialists", "heat"]] * 2
    assert seen[listed] is (listed != DML)
    assert capsys.readouterr().out == ""


def test_rare_sizes_go_through_the_cpus_front_end_in_batches_of_one_size(machine, tiny):
    seen, ensemble = machine(CUDA, works=True), Ensemble(tiny)
    ensemble.examine(reds([1]))
    seen["uploads"].clear()
    mixed = reds([2], 90, 160) + reds([3]) + reds(range(4, 12), 181, 323)
    assert levels_in(ensemble.examine(mixed)) == list(range(2, 12))
    probe = eighth = [(1, 181, 323, 3)]
    assert seen["uploads"] == [[(1, 180, 320, 3)], probe, eighth, grids(BATCH), grids(BATCH)]


def test_frames_of_one_size_go_up_together_and_few_go_alone(machine, tiny, monkeypatch):
    monkeypatch.setattr(gpu_front_end, "_RUNS_WORTH_A_SESSION", 1)
    seen, ensemble = machine(CUDA, works=True), Ensemble(tiny)
    small, large = reds(range(1, 7)), reds(range(7, 10), 200, 340)
    mixed = [*small[:2], large[0], *small[2:], *large[1:]]
    for _ in range(2):  # the first time has the probes too
        seen["uploads"].clear()
        assert levels_in(ensemble.examine(mixed)) == [1, 2, 7, 3, 4, 5, 6, 8, 9]
    one, other = [(1, 180, 320, 3)], [(1, 200, 340, 3)]
    assert seen["uploads"] == [one * BATCH, one, one, other * BATCH]


def test_a_batch_that_does_not_fit_goes_up_one_by_one(machine, tiny, monkeypatch):
    monkeypatch.setattr(gpu_front_end, "_RUNS_WORTH_A_SESSION", 1)
    seen, ensemble = machine(CUDA, works=True), Ensemble(tiny)
    seen["spoil"] = lambda outputs: outputs if len(outputs[0]) == 1 else out_of_memory(outputs)
    assert levels_in(ensemble.examine(reds([1, 2, 3, 4]))) == [1, 2, 3, 4]
    assert seen["uploads"][-4:] == [[(1, 180, 320, 3)]] * 4
    (said,) = ensemble.fallback_reasons
    assert "one by one" in said and "out of memory" in said


def out_of_memory(_):
    raise RuntimeError("out of memory\nat some address")


@pytest.mark.parametrize(
    ("spoil", "frames_before", "reason"),
    [
        (lambda outputs: [x ^ 4 for x in outputs], 0, "a test picture came out up to 4 levels"),
        (out_of_memory, 0, "out of memory. "),
        (out_of_memory, 1, "out of memory. "),
    ],
)
def test_a_front_end_that_goes_wrong_on_the_gpu_moves_to_the_cpu_and_says_why(
    machine, tiny, spoil, frames_before, reason
):
    seen, ensemble = machine(DML, works=True), Ensemble(tiny)
    ensemble.examine(reds(range(frames_before)))
    seen["spoil"] = spoil
    assert levels_in(ensemble.examine(reds([10, 20]))) == [10, 20]
    (said,) = ensemble.fallback_reasons
    assert f"on directml at 320x180, {reason}" in said
    assert (ensemble.provider, seen["uploads"][-1]) == ("directml", grids(BATCH))


def test_a_live_run_says_once_that_the_front_end_has_left_the_gpu(machine, tiny, tmp_path, capsys):
    def play(daemon, _):
        game = Sender(daemon.address)
        for frame in frames(2, fps=5, size=(320, 180)):
            game.frame(frame)
        game.sync()
        game.socket.close()

    seen = machine(DML, works=True)
    run = LiveRun("test", Settings(ANY_FREE_PORT), tmp_path, tiny, Device.AUTO, json=False)
    seen["spoil"] = lambda outputs: [x ^ 4 if x.dtype == np.uint8 else x for x in outputs]
    run.execute(StopRequests(), None, play)
    assert capsys.readouterr().err.count("The front end runs on the CPU") == 1


def test_a_quiet_fall_back_to_the_cpu_is_shown_or_refused(machine, tiny):
    machine(CUDA, works=False)
    automatic = Ensemble(tiny)
    assert automatic.provider == "cpu"
    assert "cuda cannot be used" in automatic.fallback_reasons[0]
    for device in (Device.CUDA, Device.DIRECTML):
        with pytest.raises(GlitchwatchError, match=f"--device {device} cannot be used.*cpu"):
            Ensemble(tiny, device)
