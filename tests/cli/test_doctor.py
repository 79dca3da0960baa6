import pytest

from tests.cli.programs import json_lines


@pytest.fixture
def doctor(glitchwatch, magenta_model, hook_cache, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)

    def call(*rest):
        code, output, _ = glitchwatch("doctor", "--json", "--model", magenta_model, *rest)
        return code, {check["check"]: check for check in json_lines(output)}

    return call


def test_a_working_machine_passes_and_only_its_cache_is_touched(
    doctor, x_display, hook_cache, monkeypatch, tmp_path
):
    monkeypatch.setenv("DISPLAY", x_display)
    code, checks = doctor("--device", "cpu")
    assert code == 0
    for name in ("system", "capture", "onnxruntime", "model", "provider", "encoder"):
        assert checks[name]["status"] == "ok"
    assert "640x360" in checks["capture"]["detail"]
    assert len(list(hook_cache.rglob("libglitchwatch-*.so"))) == 2
    assert not list(tmp_path.iterdir())


def test_each_fault_is_named_with_its_remedy(doctor, tmp_path, monkeypatch):
    second = tmp_path / "onnxruntime-1.20.0.dist-info"
    second.mkdir()
    (second / "METADATA").write_text("Name: onnxruntime\nVersion: 1.20.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    code, checks = doctor("--device", "directml", "--out", second / "METADATA" / "out")
    assert (code, checks["capture"]["status"], checks["encoder"]["status"]) == (2, "warning", "ok")
    assert "pip uninstall" in checks["onnxruntime"]["remedy"]
    assert "--device cpu" in checks["model"]["detail"]
    assert "--out" in checks["disk"]["remedy"]


def test_it_fails_whenever_a_scan_would(doctor, tmp_path, monkeypatch):
    broken = "import PIL.Image; PIL.Image.open = None"
    (tmp_path / "sitecustomize.py").write_text(broken)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    code, checks = doctor("--device", "cpu")
    assert (code, checks["encoder"]["status"], checks["scan"]["status"]) == (2, "ok", "failed")
