import json
import re
import shutil

import numpy as np
import onnx
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from glitchwatch.corpus.manifest import write_picture
from glitchwatch.detectors.runtime import open_cpu_session
from glitchwatch.train.encoder import probes
from glitchwatch.train.encoder.backbone import Backbone, import_timm, timm_model
from tests.cli.conftest import glitchwatch  # noqa: F401

QUICK = "--no-pretrained", "--size", "32", "--effort", "0.001"


@pytest.fixture
def run(monkeypatch, glitchwatch):  # noqa: F811
    monkeypatch.setattr(probes, "_STEPS", 2)

    def run(*words):
        code, output, errors = glitchwatch("encoder", *words)
        assert "Traceback" not in errors, errors
        return code, output + errors

    return run


@pytest.fixture
def shots(tmp_path, game_frames):
    for game, frame in zip(["Among Us", "_$[red]遊戲$"], game_frames, strict=False):
        for number in range(8):
            picture = np.roll(frame[::6, ::6], 9 * number, axis=1)
            write_picture(tmp_path / "shots" / game / f"image_{number}.png", picture)
    return tmp_path / "shots"


def test_folders_of_screenshots_become_a_convnext_encoder(run, shots, tmp_path, monkeypatch):
    timm, asked = import_timm(), []

    def small(name, pretrained, num_classes, create=timm.create_model):
        """Exporting takes about a second for each block, so this keeps one a stage."""
        asked.append(name)
        torch.manual_seed(0)
        return create("convnext_atto", num_classes=num_classes, depths=(1, 1, 1, 1))

    monkeypatch.setattr(timm, "create_model", small)
    command = "train", "shots", "--size", "32", "--effort", "0.001"
    code, said = run(*command)
    assert (code, "4 held-back frames of 2 games" in said) == (0, True), said

    out = tmp_path / "encoder"
    results = json.loads((out / "results.json").read_text())
    assert re.fullmatch(r"hf-hub:timm/convnext_tiny\.in12k_ft_in1k@[0-9a-f]{40}", asked[0])
    assert [layer["adversary"]["total"] for layer in results["fine_tuned"].values()] == [4, 4]
    assert results["frozen"]["features"]["seen_scenes"]["mlp_probe"]["total"] == 5
    assert (
        Image.open(out / "tsne-before.png").tobytes()
        != Image.open(out / "tsne-after.png").tobytes()
    )
    data = (out / "encoder.onnx").read_bytes()
    assert onnx.load_from_string(data).opset_import[0].version == 18
    assert b"site-packages" not in data

    pictures = 255 * torch.rand(3, 3, 32, 32)
    embedding, features = open_cpu_session(data, 1).run(None, {"pictures": pictures.numpy()})
    model = timm_model("convnext_atto", 32, pretrained=False)
    tuned = load_file(out / "backbone.safetensors")
    changed = {name for name, old in model.state_dict().items() if not old.equal(tuned[name])}
    assert {name[:8] for name in changed} == {"stages.3", "head.nor"}
    model.load_state_dict(tuned)
    assert np.allclose(features, Backbone(model)(pictures).detach(), atol=1e-3)
    assert np.allclose(np.linalg.norm(embedding, axis=1), 1, atol=1e-4)

    shutil.copy(shots / "Among Us/image_0.png", shots / "Among Us/image_8.png")
    code, said = run(*command, "--lambda", "0.5")
    assert (code, "differs in: pictures, reversal." in said) == (2, True)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["nowhere"], "Cannot read nowhere"),
        (["shots", "--backbone", "resnet19"], "'resnet19' is not a timm model"),
        (["shots", "--backbone", "resnet18.nonesuch"], "Cannot load the backbone"),
        (["shots", "--out", "shots"], "shots holds something else"),
        (["shots", "--out", "newer"], "Upgrade glitchwatch"),
        (["shots", "--out", "older"], "an earlier release's run"),
        (["shots", "--lambda", "nan"], "Invalid value"),
        (["shots", "--backbone", "test_vit"], "image_1.png"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(run, shots, tmp_path, words, said):
    for folder, number in {"older": 1, "newer": 3}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "settings.json").write_text(json.dumps({"format": number}))
    (shots / "Among Us/image_1.png").write_bytes(b"\x89PNG")
    code, message = run("train", *words, *QUICK)
    assert (code, said in message) == (2, True), message
    assert not (tmp_path / "encoder").exists()
