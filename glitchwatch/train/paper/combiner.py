"""Stage II: the logistic regression over the specialists' answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from glitchwatch.core.kinds import PAPER_KINDS
from glitchwatch.train.paper.classifiers import Margins
from glitchwatch.train.paper.dataset import CLEAN
from glitchwatch.train.paper.graph import Graph


@dataclass(frozen=True, slots=True)
class Combiner:
    """Takes margins as frames x kinds."""

    slopes: Margins
    offsets: Margins
    model: Any

    def probabilities(self, margins: Margins) -> Margins:
        """Each specialist's own answer, on a scale that all share."""
        return 0.5 + np.tanh((margins * self.slopes + self.offsets) / 2) / 2

    def scores(self, margins: Margins) -> Margins:
        return np.asarray(self.model.predict_proba(self.probabilities(margins))[:, 1])

    def emit(self, graph: Graph, margins: str) -> tuple[str, str]:
        """The probabilities, and the scores."""
        probabilities = graph.op("Sigmoid", graph.scaled(margins, self.slopes, self.offsets))
        odds = graph.affine(probabilities, self.model.coef_.T, self.model.intercept_)
        scores = graph.op("Squeeze", graph.op("Sigmoid", odds), graph.constant([1], np.int64))
        return probabilities, scores


def fit_combiner(margins: Margins, kinds: NDArray[np.str_]) -> Combiner:
    """Specialists are too sure of themselves on new games, so each is first calibrated there."""
    curves = []
    for column, kind in zip(margins.T, PAPER_KINDS, strict=True):
        rows = np.isin(kinds, [CLEAN, kind])
        curve = LogisticRegression(C=10).fit(column[rows, None], kinds[rows] == kind)
        curves.append((curve.coef_[0, 0], curve.intercept_[0]))
    slopes, offsets = np.array(curves).T
    combiner = Combiner(slopes, offsets, LogisticRegression(C=10, class_weight="balanced"))
    combiner.model.fit(combiner.probabilities(margins), kinds != CLEAN)
    return combiner
