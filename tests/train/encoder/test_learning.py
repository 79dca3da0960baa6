import math

import cv2
import numpy as np
import pytest
import torch
from rich.progress import Progress

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.train.encoder import probes
from glitchwatch.train.encoder.backbone import Backbone, timm_model
from glitchwatch.train.encoder.finetune import AdversarialModel, Schedule, fine_tune
from glitchwatch.train.encoder.frames import Frames
from glitchwatch.train.encoder.network import Encoder, LeastSquares, nt_xent
from glitchwatch.train.encoder.probes import Labelled
from glitchwatch.train.encoder.sources import Store, late_features, live_views
from glitchwatch.train.encoder.views import Views

QUIET = Progress(disable=True)


@pytest.fixture(autouse=True)
def brief_probes(monkeypatch):
    monkeypatch.setattr(probes, "_STEPS", 60)


@pytest.fixture
def frames(game_frames):
    jpegs = [cv2.imencode(".jpg", frame[::8, ::8])[1] for frame in game_frames]
    return Frames(jpegs, np.array([0, 0, 1, 1]))


def adversarial():
    torch.manual_seed(0)
    backbone = Backbone(timm_model("test_resnet", 32, pretrained=False))
    return AdversarialModel(Encoder(backbone, 32), 2)


def test_nt_xent_is_the_papers_formula():
    torch.manual_seed(0)
    pairs = torch.randn(3, 2, 5)
    views = pairs.flatten(0, 1)

    def pull(i, k):
        return math.exp(torch.cosine_similarity(views[i], views[k], 0) / 0.3)

    def negatives(i):
        return [k for k in range(6) if k != i]

    partners = [1, 0, 3, 2, 5, 4]
    shares = [pull(i, j) / sum(pull(i, k) for k in negatives(i)) for i, j in enumerate(partners)]
    loss = nt_xent(pairs, 0.3)
    assert float(loss) == pytest.approx(-np.log(shares).mean(), rel=1e-5)


def test_a_feature_that_was_constant_in_training_does_not_mislead_a_probe():
    torch.manual_seed(0)
    games = torch.arange(200) % 2
    training, held = (torch.randn(200, 4) + 9 * games[:, None] for _ in range(2))
    training[:, 0], held[:, 0] = 0, torch.randn(200)
    rate = probes.fresh_probe(Labelled(training, games), Labelled(held, games), linear=True)
    assert rate.value == 1


def test_least_squares_is_up_to_date_however_the_games_move():
    torch.manual_seed(0)
    solved, games = LeastSquares(4, 2), torch.arange(200) % 2
    for shift in 9, -9, 0:
        errors = [solved(torch.randn(200, 4) + shift * games[:, None], games) for _ in range(25)]
        assert errors[-1] == pytest.approx(0 if shift else 0.5, abs=0.03)


def test_the_adversaries_take_the_game_out_and_leave_the_picture(tmp_path):
    def outcome(reversal):
        playing = adversarial()
        backbone, width = playing.encoder.backbone, playing.encoder.width
        backbone.model = layer = torch.nn.Linear(16, width)
        games = torch.arange(1200) % 2
        views = torch.randn(1200, 1, 16) + 0.05 * torch.randn(1200, 2, 16)
        views[..., 0] = 2 * games[:, None] - 1 + 0.3 * views[..., 0]
        plan = Schedule(80, 2, 24, reversal, adversary_steps=2, backbone_rate=0.01)
        checkpoint = tmp_path / f"{reversal}.pt"
        fine_tune(playing, lambda i, _: layer(views[i]), games.numpy(), plan, checkpoint, QUIET)
        features = layer(views).detach()
        apart = features[::2].mean((0, 1)) - features[1::2].mean((0, 1))
        return float(apart.norm() / features.std((0, 1)).norm()), probes.retrieval(features).value

    apart, retrieved = outcome(1)
    assert apart < outcome(0)[0] / 2
    assert retrieved > 0.9


def test_stored_views_give_what_live_ones_do_and_are_made_once(tmp_path, frames):
    torch.manual_seed(0)
    backbone = Backbone(timm_model("test_convnext", 32, pretrained=False), all_layers=False)
    store, views, chosen = Store(backbone, tmp_path, 0, QUIET), Views(32), np.arange(4)
    rows = store.rows("whole", frames, lambda pictures, _: views.whole(pictures))
    assert rows[0].shape[1:3] == (2, 2)
    live = backbone(views.whole(frames.pixels(chosen)))
    assert (late_features(backbone, rows) - live).norm() < 0.03 * live.norm()
    assert torch.cat(store.rows("whole", frames, None)).equal(torch.cat(rows))


def test_resumed_training_ends_where_unbroken_training_does(tmp_path, frames):
    steps = []

    def train(checkpoint, stop_at=None):
        playing = adversarial()
        live = live_views(playing.encoder.backbone, frames, Views(32))
        steps.clear()

        def source(chosen, rng):
            if len(steps) == stop_at:
                raise KeyboardInterrupt
            steps.append(chosen)
            return live(chosen, rng)

        plan = Schedule(13, 2, 2, adversary_steps=1)
        fine_tune(playing, source, frames.games, plan, tmp_path / checkpoint, QUIET)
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
