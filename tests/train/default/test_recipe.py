import dataclasses

import pytest
import torch

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.detectors.ensemble import Ensemble
from glitchwatch.detectors.runtime import Device
from glitchwatch.train.corpus.manifest import write_picture
from glitchwatch.train.default import data, fit, recipe
from glitchwatch.train.default.backbone import Backbone
from glitchwatch.train.default.network import Specialists
from glitchwatch.train.default.shards import Shards, make_shard
from tests.train.corpus.small import small_corpus

SPLITS = {"one": "train", "two": "train", "three": "validation", "held": "test"}


@pytest.fixture
def backbone():
    """ResNet-18's layout with random weights, so that the tests need no download."""
    shapes = {"conv1 bn1": (64, 3, 7)}
    for block, inputs, outputs in [
        ("layer1.0", 64, 64),
        ("layer1.1", 64, 64),
        ("layer2.0", 64, 128),
        ("layer2.1", 128, 128),
        ("layer3.0", 128, 256),
    ]:
        shapes[f"{block}.conv1 {block}.bn1"] = outputs, inputs, 3
        shapes[f"{block}.conv2 {block}.bn2"] = outputs, outputs, 3
        if inputs != outputs:
            shapes[f"{block}.downsample.0 {block}.downsample.1"] = outputs, inputs, 1
    torch.manual_seed(0)
    weights = {}
    for names, (outputs, inputs, size) in shapes.items():
        conv, norm = names.split()
        weights[f"{conv}.weight"] = torch.nn.Conv2d(inputs, outputs, size).weight.detach()
        weights |= torch.nn.BatchNorm2d(outputs).state_dict(prefix=f"{norm}.")
    return Backbone(weights)


@pytest.fixture
def corpus(tmp_path, game_frames):
    return small_corpus(tmp_path / "corpus", game_frames, SPLITS, stills=2)


def test_a_corpus_becomes_a_model_that_runs_without_reading_test_games(
    corpus, backbone, tmp_path, monkeypatch, game_frames
):
    monkeypatch.setattr(recipe, "pretrained_backbone", lambda: backbone)
    for path in (corpus.root / "games/held").iterdir():
        path.unlink()
    for game in "abc":
        write_picture(tmp_path / f"shots/{game}-1.png", game_frames[0])
    settings = recipe.Settings(effort=0.001, threshold_pictures=tmp_path / "shots")

    recipe.train_default(corpus, tmp_path / "new.onnx", tmp_path / "work", settings)

    model = Ensemble(tmp_path / "new.onnx", Device.CPU)
    assert model.info.kinds == SINGLE_FRAME_KINDS
    assert set(model.info.games) == {"one", "two", "three", "a", "c"}
    (finding,) = model.examine(game_frames[:1])
    assert finding.heat.shape == (23, 40)
    assert finding.score <= model.info.threshold + 1e-3
    assert b"glitchwatch/train" not in (tmp_path / "new.onnx").read_bytes()


class Interrupted(Exception):
    pass


class Steps:
    """Stands in for the progress bar, and can interrupt as Ctrl-C would."""

    def __init__(self, allowed):
        self.allowed, self.taken, self.console = allowed, 0, self

    def add_task(self, *_, **__):
        pass

    print = add_task

    def advance(self, _):
        self.taken += 1
        if self.taken > self.allowed:
            raise Interrupted


def test_resumed_training_ends_where_unbroken_training_does(
    corpus, backbone, tmp_path, monkeypatch
):
    monkeypatch.setattr(fit, "_CHECKPOINT_STEPS", 2)
    batch = data.training_batches(corpus, 1)[0]
    shards = Shards([make_shard(batch.sources, batch.draw, 0, backbone, tmp_path)])

    def train(checkpoint, steps):
        torch.manual_seed(0)
        network = Specialists()
        fit.fit(network, shards, fit.Phase(5, 3, 0.1, True), tmp_path / checkpoint, steps)
        return network.cells.weight

    unbroken = train("a.pt", Steps(5))
    with pytest.raises(Interrupted):
        train("b.pt", Steps(3))
    rest = Steps(5)
    assert torch.allclose(train("b.pt", rest), unbroken, atol=1e-5)
    assert rest.taken == 3


def test_too_few_games_are_refused_by_name(corpus, tmp_path):
    few = dataclasses.replace(corpus, games=corpus.games[1:])
    with pytest.raises(GlitchwatchError, match=r"2 or more train games.* has two\."):
        recipe.train_default(few, tmp_path / "new.onnx", tmp_path, recipe.Settings())


@pytest.mark.parametrize("damage", ["cut", "gone"])
def test_an_unreadable_still_is_refused_by_name(corpus, backbone, tmp_path, damage):
    batch = data.training_batches(corpus, 1)[0]
    path = batch.sources[1].path
    path.write_bytes(path.read_bytes()[:500]) if damage == "cut" else path.unlink()
    with pytest.raises(GlitchwatchError, match=r"Cannot read .*s0-001\.png"):
        make_shard(batch.sources, batch.draw, 0, backbone, tmp_path)
