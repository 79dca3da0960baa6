import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from rich.progress import Progress

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.train.encoder import probes
from glitchwatch.train.encoder.backbone import Backbone, timm_model
from glitchwatch.train.encoder.finetune import AdversarialModel, Phase, fine_tune, live_views
from glitchwatch.train.encoder.frames import Frames
from glitchwatch.train.encoder.network import Encoder, nt_xent
from glitchwatch.train.encoder.probes import Labelled
from glitchwatch.train.encoder.views import Views

QUIET = Progress(disable=True)


@pytest.fixture(autouse=True)
def brief_probes(monkeypatch):
    monkeypatch.setattr(probes, "_STEPS", 60)


def adversarial(**options):
    torch.manual_seed(0)
    backbone = Backbone(timm_model("test_resnet", 32, pretrained=False))
    return AdversarialModel(Encoder(backbone, 32), 2, **options)


@pytest.mark.parametrize("groups", [None, [0, 1, 0]])
def test_nt_xent_is_the_papers_formula(groups):
    torch.manual_seed(0)
    pairs = torch.randn(3, 2, 5)
    views = pairs.flatten(0, 1)

    def pull(i, k):
        return math.exp(torch.cosine_similarity(views[i], views[k], 0) / 0.3)

    def negatives(i):
        return [k for k in range(6) if k != i and (not groups or groups[k // 2] == groups[i // 2])]

    partners = [1, 0, 3, 2, 5, 4]
    shares = [pull(i, j) / sum(pull(i, k) for k in negatives(i)) for i, j in enumerate(partners)]
    loss = nt_xent(pairs, 0.3, groups and torch.tensor(groups))
    assert float(loss) == pytest.approx(-np.log(shares).mean(), rel=1e-5)


def test_the_adversary_takes_the_game_out_and_leaves_the_picture(tmp_path):
    def outcome(reversal):
        playing = adversarial()
        games = torch.arange(1200) % 2
        features = torch.randn(1200, 1, playing.encoder.width) + 0.2 * torch.randn(1200, 2, 1)
        features[..., :8] += 3 * games[:, None, None]
        phase = Phase("", 80, 2, 24, reversal=reversal, adversary_steps=1, projection_rate=5e-3)
        phase = replace(phase, negatives_from_own_game=False)
        checkpoint = tmp_path / f"{reversal}.pt"
        fine_tune(playing, lambda i, _: features[i], games[:1000].numpy(), phase, checkpoint, QUIET)
        pairs = playing.adversary_input(features.flatten(0, 1)).unflatten(0, (-1, 2))
        parts = (Labelled(pairs[part, 0], games[part]) for part in (slice(1000), slice(1000, None)))
        return probes.fresh_probe(*parts, linear=True).value, probes.retrieval(pairs[1000:]).value

    named, retrieved = outcome(3)
    assert named < outcome(0)[0] - 0.12
    assert retrieved > 0.9


def test_resumed_training_ends_where_unbroken_training_does(tmp_path, game_frames):
    frames = Frames(np.stack(game_frames)[:, ::8, ::8].copy(), np.array([0, 0, 1, 1]))
    steps = []

    def train(checkpoint, stop_at=None):
        playing = adversarial(reads_features=True)
        live = live_views(playing.encoder, frames, Views(32))
        steps.clear()

        def source(chosen, rng):
            if len(steps) == stop_at:
                raise KeyboardInterrupt
            steps.append(chosen)
            return live(chosen, rng)

        phase = Phase("", 13, 2, 2, adversary_steps=1)
        fine_tune(playing, source, frames.games, phase, tmp_path / checkpoint, QUIET)
        return playing.state_dict()

    unbroken = train("a.pt")
    with pytest.raises(KeyboardInterrupt):
        train("b.pt", stop_at=5)
    torch.testing.assert_close(train("b.pt"), unbroken)
    assert len(steps) == 10
    stem = "encoder.backbone.model.conv1.0.weight"
    assert not torch.equal(unbroken[stem], adversarial().state_dict()[stem])

    (tmp_path / "b.pt").write_bytes((tmp_path / "b.pt").read_bytes()[:999])
    with pytest.raises(GlitchwatchError, match=r"b\.pt is damaged"):
        train("b.pt")


def test_probes_find_a_game_that_is_faint_or_not_linear():
    torch.manual_seed(0)
    vectors = torch.randn(600, 2)

    def named(games, linear):
        faint = 5 + vectors * torch.tensor([1e-4, 1])
        parts = (
            Labelled(faint[part], games[part].long()) for part in (slice(400), slice(400, None))
        )
        return probes.fresh_probe(*parts, linear=linear).value

    assert named(vectors[:, 0] > 0, linear=True) > 0.9
    assert named(vectors.prod(1) > 0, linear=True) < 0.7
    assert named(vectors.prod(1) > 0, linear=False) > 0.9


def test_collapse_shows_in_rank_and_retrieval():
    torch.manual_seed(0)
    spread = torch.randn(200, 8)
    assert probes.effective_rank(spread) == pytest.approx(8, abs=0.2)
    assert probes.effective_rank(3 + spread[:, :1] * spread[:1]) == pytest.approx(1, abs=0.01)
    assert probes.effective_rank(torch.ones(200, 8)) == 0
    assert probes.retrieval(torch.stack([spread, spread + 0.01], 1)).value == 1
    assert probes.retrieval(torch.ones(200, 2, 8)).count == 1
    alike = torch.cat([spread, spread])[:, None].expand(-1, 2, -1)
    assert probes.retrieval(alike).value == 0.5
    assert probes.retrieval(alike, torch.arange(400) // 200).value == 1
