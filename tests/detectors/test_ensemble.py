import numpy as np
import onnx
import pytest

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.detectors import runtime
from glitchwatch.detectors.ensemble import BATCH, Ensemble
from glitchwatch.detectors.locate import box_around
from glitchwatch.detectors.runtime import Device
from tests.detectors.tiny_model import write_tiny_model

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
    findings = Ensemble(tiny, Device.CPU).examine([picture((level, 0, 0)) for level in levels])
    assert [round(finding.score * 255) for finding in findings] == list(levels)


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
    real, seen = ort.InferenceSession, {"batches": []}

    def install(listed, works):
        class Session(real):
            def __init__(self, model, options, providers, **more):
                self.asked = providers[0][0]
                seen[self.asked] = options.enable_mem_pattern
                super().__init__(model, options, providers=[CPU], **more)

            def get_providers(self):
                return [self.asked, CPU] if works and self.asked != CPU else [CPU]

            def run(self, names, inputs):
                seen["batches"].append(len(inputs["detail"]))
                return super().run(names, inputs)

        monkeypatch.setattr(ort, "InferenceSession", Session)
        monkeypatch.setattr(ort, "get_available_providers", lambda: [listed, CPU])
        monkeypatch.setattr(ort, "preload_dlls", lambda: print("loading libraries"))
        return seen

    return install


@pytest.mark.parametrize(("listed", "name"), [(CUDA, "cuda"), (DML, "directml")])
def test_a_gpu_gets_batches_of_one_size(machine, tiny, listed, name, capsys):
    seen = machine(listed, works=True)
    ensemble = Ensemble(tiny)
    findings = ensemble.examine([picture((255, 0, 0))] * (BATCH + 1))
    assert (ensemble.provider, len(findings), seen["batches"]) == (name, BATCH + 1, [BATCH] * 3)
    assert seen[listed] is (listed != DML)
    assert capsys.readouterr().out == ""


def test_a_quiet_fall_back_to_the_cpu_is_shown_or_refused(machine, tiny):
    machine(CUDA, works=False)
    automatic = Ensemble(tiny)
    assert automatic.provider == "cpu"
    assert "cuda cannot be used" in automatic.passed_over[0]
    for device in (Device.CUDA, Device.DIRECTML):
        with pytest.raises(GlitchwatchError, match=f"--device {device} cannot be used.*cpu"):
            Ensemble(tiny, device)
