"""What the combiner adds for frames like those it was trained on.

A specialist that tells glitches from clean frames well within a game may still sit too high or
too low on all of that game, and one weight a specialist cannot undo that for several games. This
second logistic regression can. Its terms fade with distance, so unlike frames get none.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from glitchwatch.train.paper.classifiers import Labels, Margins
from glitchwatch.train.paper.graph import Graph

_REACH = 6  # in median deviations of clean frames; margins beyond it all look much alike
_GAMMA = 4.8  # with _C, chosen by cross-validation on games B
_C = 15
_MAX_LANDMARKS = 2000


@dataclass(frozen=True, slots=True)
class Correction:
    scale: Margins
    offset: Margins
    landmarks: Margins
    weights: Margins

    def log_odds(self, margins: Margins) -> Margins:
        points = np.tanh(margins * self.scale + self.offset)
        return np.asarray(rbf_kernel(points, self.landmarks, gamma=_GAMMA) @ self.weights)

    def emit(self, graph: Graph, margins: str) -> str:
        points = graph.op("Tanh", graph.scaled(margins, self.scale, self.offset))
        similarity = graph.gaussians(points, self.landmarks, _GAMMA)
        return graph.affine(similarity, self.weights[:, None], [0])


def fit_correction(margins: Margins, glitched: Labels, log_odds: Margins) -> Correction:
    """`log_odds` is the answer to be corrected."""
    centre = np.median(margins[~glitched], axis=0)
    deviation = np.median(np.abs(margins[~glitched] - centre), axis=0)
    scale = 1 / (_REACH * np.maximum(deviation, 0.01))
    points = np.tanh((margins - centre) * scale)
    landmarks = points[np.random.default_rng(0).permutation(len(points))[:_MAX_LANDMARKS]]
    terms = np.c_[log_odds, rbf_kernel(points, landmarks, gamma=_GAMMA)]
    model = LogisticRegression(C=_C, fit_intercept=False, class_weight="balanced", max_iter=1000)
    weights = model.fit(terms, glitched).coef_[0]
    # Rescaled so that the first answer counts exactly once.
    return Correction(scale, -centre * scale, landmarks, weights[1:] / max(weights[0], 1))
