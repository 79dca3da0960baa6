from pathlib import Path

import numpy as np
import pytest

from glitchwatch.train.encoder.cells import Example, game_examples
from glitchwatch.train.encoder.ranking import ranking, winner
from tests.corpus.small import small_corpus

EXAMPLES = [
    Example(None, None, None, "game", Path(str(moment)), kind)
    for moment in range(100)
    for kind in (None, "shapes")
]
TRUTH = np.array([[float(example.kind is not None)] for example in EXAMPLES])
NOISE = np.random.default_rng(0).normal(size=(2, 200, 1))


def test_only_a_gain_beyond_chance_unseats_the_plain_backbone():
    plain = TRUTH + NOISE[0]
    scores = {"plain": plain, "lucky": plain + 0.1 * TRUTH + 0.3 * NOISE[1], "worse": NOISE[0]}
    table = ranking(EXAMPLES, scores | {"better": plain + TRUTH})
    assert winner(table) == "better"
    del table["better"]
    assert table["lucky"]["auc_gain"]["value"] > 0 > table["worse"]["auc_gain"]["high"]
    assert winner(table) == "plain"


def test_recall_is_counted_where_a_twentieth_of_clean_frames_is_flagged():
    scores = np.arange(200)[:, None] // 2 + 20 * TRUTH
    figures = ranking(EXAMPLES, {"plain": scores})["plain"]
    assert figures["all"]["false_positive_rate"]["count"] == 5
    assert figures["all"]["recall"]["count"] == 25
    assert figures["faults"]["auc"]["value"] is None


def test_cells_are_labelled_where_the_fault_is(tmp_path, game_frames):
    (game,) = small_corpus(tmp_path, game_frames, {"a": "train"}, stills=1).games
    twin, fault = game_examples(game, stills=0, faults=1, seed=0)
    assert (twin.kind, twin.clean.all(), twin.moment) == (None, True, fault.moment)
    assert fault.glitched[6:11, 10:30].all()
    assert fault.glitched.mean() == pytest.approx(1 / 8, abs=0.03)
    assert fault.clean[14:].all()
    assert not fault.clean[4:13, 9:31].any()
