"""One pairing of feature and classifier, fitted to one kind of glitch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from glitchwatch.train.paper import classifiers
from glitchwatch.train.paper.cache import Arrays
from glitchwatch.train.paper.classifiers import Features, Labels, Margins, Threshold
from glitchwatch.train.paper.forest import fit_forest
from glitchwatch.train.paper.graph import Graph
from glitchwatch.train.paper.pairings import Pairing

_AFTER_PROJECTION: dict[str, Callable[..., "Classifier"]] = {
    "LR": classifiers.fit_logistic,
    "LDA": classifiers.fit_lda,
    "SVC": classifiers.fit_svc,
}


class Classifier(Protocol):
    def margins(self, features: Features) -> Margins: ...

    def emit(self, graph: Graph, features: str) -> str:
        """Add operators that give the same margins, as a column."""


@dataclass(frozen=True, slots=True)
class Specialist:
    pairing: Pairing
    classifier: Classifier

    def margins(self, arrays: Arrays) -> Margins:
        return self.classifier.margins(_features(self.pairing, arrays))

    def emit(self, graph: Graph) -> str:
        parts = [graph.input(name) for name in self.pairing.arrays]
        if self.pairing.takes_image:
            return self.classifier.emit(graph, parts[0])
        rows = graph.op("Concat", *(graph.op("Flatten", part) for part in parts), axis=1)
        return self.classifier.emit(graph, rows)

    def emit_heat(self, graph: Graph) -> str | None:
        """Only the anomaly maps keep where things are."""
        if self.pairing.feature == "anomaly" and isinstance(self.classifier, Threshold):
            return self.classifier.emit_heat(graph, graph.input("anomaly"))
        return None


def fit_specialist(pairing: Pairing, arrays: Arrays, glitched: Labels, seed: int) -> Specialist:
    features = _features(pairing, arrays)
    if pairing.classifier == "CNN":
        from glitchwatch.train.paper.cnn import fit_cnn  # torch takes seconds to import

        return Specialist(pairing, fit_cnn(features, glitched, seed))
    if pairing.classifier == "RF":
        return Specialist(pairing, fit_forest(features, glitched, seed))
    if pairing.classifier == "threshold":
        return Specialist(pairing, classifiers.fit_threshold(features, glitched))
    # Each array gets a total variance of one, which at the paper's C = 1 sets the regularisation.
    sizes = np.array([arrays[name][0].size for name in pairing.arrays])
    spreads = np.repeat(1 / np.sqrt(sizes), sizes).astype(np.float32)
    projection = classifiers.fit_projection(features, spreads, pairing.pca, seed)
    fit = _AFTER_PROJECTION[pairing.classifier]
    return Specialist(pairing, fit(projection, features, glitched))


def _features(pairing: Pairing, arrays: Arrays) -> Features:
    parts = [arrays[name].astype(np.float32, copy=False) for name in pairing.arrays]
    if pairing.takes_image:
        return parts[0]
    return np.hstack([part.reshape(len(part), -1) for part in parts])
