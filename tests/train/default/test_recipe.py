import dataclasses
import shutil

import pytest
import torch

from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.corpus.manifest import load_corpus, write_picture
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.residual2 import model_inputs
from glitchwatch.train.default import data, fit, recipe
from glitchwatch.train.default.backbone import Backbone
from glitchwatch.train.default.network import Specialists
from glitchwatch.train.default.onnx_file import restore
from glitchwatch.train.default.shards import Shards, make_shard
from glitchwatch.train.encoder.backbone import import_timm
from tests.corpus.small import small_corpus

SPLITS = {"one": "train", "two": "train", "three": "validation", "held": "test"}


@pytest.fixture
def backbone():
    """ResNet-18's layout with random weights, so that the tests need no download."""
    torch.manual_seed(0)
    return Backbone()


@pytest.fixture
def corpus(tmp_path, game_frames):
    return small_corpus(tmp_path / "corpus", game_frames, SPLITS, stills=2)


@pytest.fixture
def few_draws(monkeypatch):
    """Drawing examples is most of the cost of a short training."""
    monkeypatch.setattr(data, "_STILLS_PER_GAME", 1)
    monkeypatch.setattr(data, "_FAULTS_PER_GAME", 1)
    monkeypatch.setattr(data, "_HARD_SCENERY_PER_GAME", 1)


@pytest.mark.usefixtures("few_draws")
def test_a_corpus_becomes_a_model_that_runs_without_reading_test_games(
    corpus, backbone, tmp_path, monkeypatch, game_frames
):
    monkeypatch.setattr(recipe, "pretrained_backbone", lambda: backbone)
    schedule = [(*row[:2], dataclasses.replace(row[2], batch=4)) for row in recipe._SCHEDULE]
    monkeypatch.setattr(recipe, "_SCHEDULE", schedule)
    for path in (corpus.root / "games/held").iterdir():
        path.unlink()
    for game in "abc":
        write_picture(tmp_path / f"shots/{game}-1.png", game_frames[0])
    settings = recipe.Settings(effort=0.0001, threshold_pictures=tmp_path / "shots")

    recipe.train_default(corpus, tmp_path / "new.onnx", tmp_path / "work", settings)

    model = Ensemble(tmp_path / "new.onnx", Device.CPU)
    assert model.info.kinds == SINGLE_FRAME_KINDS
    assert set(model.info.games) == {"one", "two", "three", "a", "c"}
    (prediction,) = model.examine(game_frames[:1])
    assert prediction.heat.shape == (23, 40)
    assert prediction.score <= model.info.threshold + 1e-3
    assert b"glitchwatch/train" not in (tmp_path / "new.onnx").read_bytes()
    inputs = [torch.from_numpy(x)[None] for x in model_inputs(game_frames[0]).values()]
    with torch.no_grad():
        specialists = restore(tmp_path / "new.onnx")(*inputs)[1][0]
    assert specialists.tolist() == pytest.approx(list(prediction.specialists.values()), rel=1e-2)


def test_the_backbone_answers_as_timms_resnet_does():
    resnet = import_timm().create_model("resnet18").eval()
    torch.manual_seed(0)
    for norm in (m for m in resnet.modules() if isinstance(m, torch.nn.BatchNorm2d)):
        for part in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
            part.data.uniform_(0.2, 1)
    backbone, colours = Backbone(), torch.rand(1, 3, 64, 64) * 255
    backbone.take_resnet(resnet.state_dict())
    with torch.no_grad():
        stem = resnet.act1(resnet.bn1(resnet.conv1((colours - backbone.mean) / backbone.std)))
        middle = resnet.layer2(resnet.layer1(resnet.maxpool(stem)))
        for ours, theirs in zip(backbone(colours), (middle, resnet.layer3[0](middle)), strict=True):
            assert torch.allclose(ours, (theirs.sqrt() * 48).clamp(max=255), atol=0.3)
            assert 1 < ours.mean() < 250


def test_examples_do_not_depend_on_where_the_corpus_is_kept(corpus, tmp_path):
    moved = load_corpus(shutil.copytree(corpus.root, tmp_path / "moved"))
    here, there = ([b.name(0) for b in data.training_batches(c, [0, 1])] for c in (corpus, moved))
    assert here == there
    assert len(set(here)) == len(here) == 4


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


@pytest.mark.usefixtures("few_draws")
def test_resumed_training_ends_where_unbroken_training_does(
    corpus, backbone, tmp_path, monkeypatch
):
    monkeypatch.setattr(fit, "_CHECKPOINT_STEPS", 2)
    batches = data.training_batches(corpus, [0])
    shards = Shards([make_shard(b, 0, backbone, tmp_path) for b in batches])

    def train(checkpoint, steps):
        torch.manual_seed(0)
        network = Specialists()
        fit.fit(network, shards, fit.Phase(5, 3, (0.1, 0), True), tmp_path / checkpoint, steps)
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
    batch = data.training_batches(corpus, [0])[0]
    path = corpus.root / "games/one/s0-001.png"
    path.write_bytes(path.read_bytes()[:500]) if damage == "cut" else path.unlink()
    with pytest.raises(GlitchwatchError, match=r"Cannot read .*s0-001\.png"):
        make_shard(batch, 0, backbone, tmp_path)
