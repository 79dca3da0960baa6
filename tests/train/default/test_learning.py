import numpy as np
import torch

from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.train.default import labels
from glitchwatch.train.default.combine import (
    fit_combiner,
    raise_threshold,
    set_floor,
    set_threshold,
)
from glitchwatch.train.default.losses import example_losses
from glitchwatch.train.default.network import KINDS, SPECIALISTS, Combiner
from glitchwatch.train.default.optimizer import Optimizer
from glitchwatch.train.default.sampling import HardExampleSampler


def test_a_thin_line_labels_its_cells_and_leaves_their_neighbours_unsure():
    line = np.zeros((23 * 30, 40 * 30), bool)
    line[165, 300:600] = True
    cells = labels.clean_cells()
    labels.mark(cells, "dotted_lines", line, line)
    expected = labels.clean_cells()
    expected[4:7, 9:21] = labels.UNSURE
    expected[5, 10:20] = SINGLE_FRAME_KINDS.index("dotted_lines") + 1
    assert np.array_equal(cells, expected)


def test_a_change_that_cannot_be_seen_is_neither_glitch_nor_clean():
    touched, cells = np.ones((230, 400), bool), labels.clean_cells()
    labels.mark(cells, "shapes", ~touched, touched)
    assert (cells == labels.UNSURE).all()


def test_unsure_cells_cost_nothing_and_wrong_ones_do():
    alarmed = torch.zeros(2, 1 + KINDS, 8, 8)
    alarmed[:, 1] = 9
    cells = torch.stack([torch.full((8, 8), labels.UNSURE), torch.full((8, 8), labels.CLEAN)])
    unsure, clean = example_losses(alarmed, torch.full((2, SPECIALISTS), 9.0), cells)
    assert unsure == 0
    assert clean > 9


def test_a_noisy_specialist_does_not_set_the_threshold_for_the_others():
    torch.manual_seed(0)
    clean, glitched = torch.randn(2, 400, SPECIALISTS) - 6
    clean[:80, 0] += 10
    glitched[:, 1] += 8
    combiner = fit_combiner(clean, glitched)
    set_threshold(combiner, [(clean, 0.01), (clean[:10] - 5, 0.01)])
    assert (combiner(clean) >= 0).sum() == 4
    assert (combiner(glitched) >= 0).float().mean() > 0.9
    assert (glitched.amax(1) > clean.amax(1).quantile(0.99)).float().mean() < 0.1


def test_art_that_wholly_fools_a_specialist_does_not_mute_it():
    torch.manual_seed(0)
    clean, glitched = torch.randn(2, 400, SPECIALISTS) - 6
    clean[:12, 0] += 25
    glitched[:100, 0] += 12
    glitched[100:, 1] += 12
    assert (fit_combiner(clean, glitched)(glitched[:100]) >= 0).float().mean() > 0.9


def test_a_specialist_that_no_known_game_fools_is_ready_for_one_that_does():
    known = torch.full((300, SPECIALISTS), -9.0)
    combiner = Combiner().requires_grad_(False)
    set_threshold(combiner, [(known, 0.01)])
    frames = known[:2].clone()
    frames[:, 1] = torch.tensor([2.5, 5])  # a new game's scenery, and a glitch
    assert (combiner(frames) >= 0).tolist() == [True, True]
    set_floor(combiner)
    assert (combiner(frames) >= 0).tolist() == [False, True]


def test_a_hopeless_miss_costs_far_less_than_as_sure_a_false_alarm():
    logits = torch.zeros(2, 1 + KINDS, 8, 8)
    logits[0, 0] = logits[1, 1] = 20
    specialists = torch.full((2, SPECIALISTS), -20.0)
    specialists[1, [0, -1]] = 20
    cells = torch.stack([torch.full((8, 8), 1), torch.full((8, 8), labels.CLEAN)])
    miss, alarm = example_losses(logits, specialists, cells)
    assert 1 < miss < alarm / 5


def test_a_raised_threshold_is_never_lowered():
    combiner, quiet = Combiner(), torch.full((50, SPECIALISTS), -9.0)
    raise_threshold(combiner, quiet, 0.01)
    assert not combiner.offset.any()
    raise_threshold(combiner, quiet + 12, 0.01)
    assert (combiner(quiet + 11.9) < 0).all()


def test_training_returns_to_the_clean_place_that_was_mistaken():
    cells = np.stack([labels.clean_cells()] * 20)
    cells[0, 2, 2] = 1
    sampler, rng = HardExampleSampler(cells), np.random.default_rng(0)
    for index in range(20):
        sampler.note(index, None, np.zeros((23, 40), np.float32))
    alarms = np.zeros((12, 16), np.float32)
    alarms[9, 12] = 1
    sampler.note(7, (80, 176, 192, 320), alarms)
    chosen = list(zip(*sampler.choose(200, rng), strict=True))
    assert {window for index, window in chosen if index == 0} == {(0, 96, 0, 128)}
    mistaken = [window for index, window in chosen if index == 7]
    assert len(mistaken) > 50
    assert sum(window == (80, 176, 192, 320) for window in mistaken) > 0.9 * len(mistaken)


def test_the_optimizer_fits_a_kernel():
    torch.manual_seed(0)
    wanted, conv = (torch.nn.Conv2d(8, 32, 3) for _ in range(2))
    optimizer, x = Optimizer(conv), torch.randn(4, 8, 12, 12)
    losses = []
    for step in range(60):
        losses.append((conv(x) - wanted(x).detach()).square().mean())
        optimizer.step(losses[-1], 0.04 * (1 - step / 60))
    assert losses[-1] < losses[0] / 100
