import math

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from glitchwatch.evaluate.metrics import Confusion, Rate, auc, roc

Z = 1.959964


@pytest.mark.parametrize(("count", "total"), [(81, 263), (15, 148), (0, 20), (1, 29), (7, 7)])
def test_wilson_limits_are_the_roots_of_the_score_test(count, total):
    share, k = count / total, Z**2 / total
    roots = sorted(np.roots([1 + k, -2 * share - k, share**2]))
    assert Rate(count, total).interval == pytest.approx(roots, abs=1e-9)


def test_an_empty_set_has_no_figure():
    assert all(map(math.isnan, Rate.of([]).estimate))
    assert all(map(math.isnan, Confusion.of([1, 1], [1, 1]).balanced_accuracy))
    assert all(map(math.isnan, auc([0.5], [])))
    with pytest.raises(ValueError, match="both"):
        roc([], [0.5])


def test_confusion_of_a_worked_example():
    confusion = Confusion.of([1] * 4 + [0] * 10, [1, 1, 1, 0] + [1, 1] + [0] * 8)
    assert confusion.recall == Rate(3, 4)
    assert confusion.false_positive_rate == Rate(2, 10)
    assert confusion.precision == Rate(3, 5)
    assert confusion.accuracy == Rate(11, 14)
    assert confusion.balanced_accuracy.value == pytest.approx((0.75 + 0.8) / 2)
    assert str(confusion.recall) == "0.750 [0.301, 0.954] (3/4)"


def test_roc_and_auc_agree_with_scikit_learn_despite_ties():
    rng = np.random.default_rng(0)
    glitched, clean = rng.normal(1, 1, 70).round(1), rng.normal(0, 1, 110).round(1)
    truth, scores = [1] * 70 + [0] * 110, [*glitched, *clean]
    assert auc(glitched, clean).value == pytest.approx(roc_auc_score(truth, scores))
    np.testing.assert_allclose(
        roc(glitched, clean), roc_curve(truth, scores, drop_intermediate=False), atol=1e-12
    )


def test_intervals_hold_the_truth_95_times_in_100():
    rng = np.random.default_rng(1)
    true_auc = (1 + math.erf(0.5)) / 2  # of unit normals one apart
    held_auc, held_balanced = [], []
    for _ in range(1000):
        _, low, high = auc(rng.normal(1, 1, 80), rng.normal(0, 1, 120))
        held_auc.append(low <= true_auc <= high)
        rates = Rate(rng.binomial(60, 0.8), 60), Rate(rng.binomial(200, 0.1), 200)
        _, low, high = Confusion(*rates).balanced_accuracy
        held_balanced.append(low <= 0.85 <= high)
    assert 0.925 < np.mean(held_auc) < 0.975
    assert 0.925 < np.mean(held_balanced) < 0.975
