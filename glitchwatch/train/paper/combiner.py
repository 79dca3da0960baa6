"""Stage II: the logistic regression over the specialists' answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from glitchwatch.core.kinds import PAPER_KINDS
from glitchwatch.train.paper.classifiers import Margins
from glitchwatch.train.paper.correction import Correction, fit_correction
from glitchwatch.train.paper.dataset import CLEAN
from glitchwatch.train.paper.graph import Graph


@dataclass(frozen=True, slots=True)
class Combiner:
    """Takes margins as frames x kinds."""

    slopes: Margins
    offsets: Margins
    model: Any
    correction: Correction

    def probabilities(self, margins: Margins) -> Margins:
        """Each specialist's own answer, on a scale that all share."""
        return _sigmoid(margins * self.slopes + self.offsets)

    def plain_scores(self, margins: Margins) -> Margins:
        """By the paper's combiner alone."""
        return np.asarray(self.model.predict_proba(self.probabilities(margins))[:, 1])

    def scores(self, margins: Margins) -> Margins:
        plain = self.model.decision_function(self.probabilities(margins))
        return _sigmoid(plain + self.correction.log_odds(margins))

    def emit(self, graph: Graph, margins: str) -> tuple[str, str]:
        """The probabilities, and the scores."""
        probabilities = graph.op("Sigmoid", graph.scaled(margins, self.slopes, self.offsets))
        plain = graph.affine(probabilities, self.model.coef_.T, self.model.intercept_)
        scores = graph.op("Sigmoid", graph.op("Add", plain, self.correction.emit(graph, margins)))
        return probabilities, graph.op("Squeeze", scores, graph.constant([1], np.int64))


def fit_combiner(margins: Margins, kinds: NDArray[np.str_]) -> Combiner:
    """Specialists are too sure of themselves on new games, so each is first calibrated there."""
    curves = []
    for column, kind in zip(margins.T, PAPER_KINDS, strict=True):
        rows = np.isin(kinds, [CLEAN, kind])
        curve = LogisticRegression(C=10).fit(column[rows, None], kinds[rows] == kind)
        curves.append((curve.coef_[0, 0], curve.intercept_[0]))
    slopes, offsets = np.array(curves).T
    probabilities, glitched = _sigmoid(margins * slopes + offsets), kinds != CLEAN
    model = LogisticRegression(class_weight="balanced").fit(probabilities, glitched)
    correction = fit_correction(margins, glitched, model.decision_function(probabilities))
    return Combiner(slopes, offsets, model, correction)


def _sigmoid(log_odds: Margins) -> Margins:
    return 0.5 + np.tanh(log_odds / 2) / 2
