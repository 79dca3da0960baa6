import numpy as np
import torch

from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.train.default import labels
from glitchwatch.train.default.combine import fit_combiner, set_threshold
from glitchwatch.train.default.losses import example_losses
from glitchwatch.train.default.network import KINDS, SPECIALISTS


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
