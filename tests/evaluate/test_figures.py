import pytest

from glitchwatch.core.box import WHOLE_PICTURE
from glitchwatch.evaluate.figures import Scored, model_figures
from glitchwatch.evaluate.metrics import Rate
from glitchwatch.evaluate.records import FrameSet, Truth, Verdict


def frame(game, kind, score, said="shapes"):
    truth = Truth(FrameSet.PAINTED if kind else FrameSet.CLEAN, game, "a.png", kind=kind)
    return Scored(truth, Verdict(score >= 0.5, score, said, WHOLE_PICTURE, None, {}, score), None)


def test_painted_figures_of_a_worked_example():
    frames = [
        *(frame("big", None, score) for score in (0.1, 0.1, 0.1, 0.1, 0.6, 0.6)),
        *(frame("small", None, score) for score in (0.1, 0.6)),
        frame("big", "shapes", 0.9),
        frame("big", "shapes", 0.2),
        frame("small", "shader", 0.9),
        frame("small", "tearing", 0.0),
        frame("small", "black_region", 0.9, said="black_region"),
        frame("known", "shapes", 0.9),
    ]
    corpus = model_figures(frames, ["known"]).corpus
    unseen = corpus["unseen"]
    assert unseen.clean_flagged == Rate(3, 8)
    assert unseen.worst_game == "small"  # by its rate, though the other has more alarms
    assert unseen.paper_kinds.balanced_accuracy.value == pytest.approx((2 / 4 + 5 / 8) / 2)
    assert unseen.paper_kinds.accuracy == Rate(7, 12)
    assert unseen.paper_kinds.precision == Rate(2, 5)
    assert unseen.paper_kinds.auc.value == pytest.approx((8 + 5 + 8 + 0) / 32)
    assert unseen.paper_kinds_without_tearing.recall == Rate(2, 3)
    assert unseen.painted.recall == Rate(3, 5)
    assert unseen.painted.right_kind == Rate(2, 3)
    assert unseen.per_kind["shapes"].recall == Rate(1, 2)
    assert unseen.per_game["small"].painted.recall == Rate(2, 3)
    assert corpus["seen"].painted.recall == Rate(1, 1)
    assert corpus["all"].per_kind["shapes"].recall == Rate(2, 3)
