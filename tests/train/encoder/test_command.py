import json
import shutil
from functools import partial

import numpy as np
import onnx
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from glitchwatch.corpus.manifest import write_picture
from glitchwatch.detectors.runtime import open_cpu_session
from glitchwatch.train.encoder import comparison, probes, ranking
from glitchwatch.train.encoder.backbone import Backbone, import_timm, timm_model
from tests.cli.conftest import glitchwatch  # noqa: F401
from tests.corpus.small import small_corpus

QUICK = "--no-pretrained", "--size", "32", "--effort", "0.01"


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
    timm = import_timm()  # exporting takes about a second for each block, so keep one a stage
    monkeypatch.setattr(timm, "create_model", partial(timm.create_model, depths=(1, 1, 1, 1)))
    command = "train", "shots", "--backbone", "convnext_atto", *QUICK
    code, said = run(*command)
    assert (code, "4 held-back frames of 2 games" in said) == (0, True), said

    out = tmp_path / "encoder"
    results = json.loads((out / "results.json").read_text())
    assert (results["format"], results["settled"]["embedding"]["adversary"]["total"]) == (1, 4)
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
    model.load_state_dict(load_file(out / "backbone.safetensors"))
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
        (["shots", "--lambda", "nan"], "Invalid value"),
        (["shots", "--backbone", "test_vit"], "image_1.png"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(run, shots, tmp_path, words, said):
    (tmp_path / "newer").mkdir()
    (tmp_path / "newer/settings.json").write_text('{"format": 2}')
    (shots / "Among Us/image_1.png").write_bytes(b"\x89PNG")
    code, message = run("train", *words, *QUICK)
    assert (code, said in message) == (2, True), message
    assert not (tmp_path / "encoder").exists()


def test_variants_differ_in_the_layers_that_the_heads_read(run, tmp_path, game_frames, monkeypatch):
    def random_weights(name, size, pretrained):
        return timm_model("test_resnet", size, pretrained=False)

    monkeypatch.setattr(comparison, "timm_model", random_weights)
    monkeypatch.setattr(comparison, "_AMOUNTS", dict.fromkeys(comparison._AMOUNTS, (2, 1)))
    monkeypatch.setattr(ranking, "_RESAMPLINGS", 20)
    splits = {"a": "train", "b": "train", "v": "validation", "t": "test"}
    small_corpus(tmp_path / "corpus", [frame[::2, ::2] for frame in game_frames], splits, stills=8)

    code, said = run("compare", "corpus", "--effort", "0.01", "--out", "out")

    results = json.loads((tmp_path / "out/results.json").read_text())
    assert (code, f"choose: {results['winner']}." in said) == (0, True)
    assert results["settings"]["games"] == ["a", "b"]
    assert [list(results[s]["both"]["auc_by_game"]) for s in ("validation", "test")] == [
        ["v"],
        ["t"],
    ]
    weights = [load_file(tmp_path / f"out/{name}.safetensors") for name in results["test"]]
    for layer, versions in {"layer1.0": 1, "layer2.0": 5, "layer3.0": 5}.items():
        assert len({own[f"{layer}.bn2.bias"].numpy().tobytes() for own in weights}) == versions


def test_a_comparison_needs_a_validation_game(run, tmp_path):
    splits = {"a": "train", "b": "train"}
    small_corpus(tmp_path / "corpus", [np.zeros((8, 8, 3), np.uint8)], splits, stills=8)
    code, said = run("compare", "corpus")
    assert (code, "a validation game" in said) == (2, True)
