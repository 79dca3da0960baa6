"""The shallow classifiers. Each gives margins by scikit-learn, and the same as ONNX operators."""

import itertools
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from glitchwatch.evaluate.metrics import roc
from glitchwatch.train.paper.graph import Graph

Features: TypeAlias = NDArray[np.float32]
Labels: TypeAlias = NDArray[np.bool_]
Margins: TypeAlias = NDArray[np.float64]
"""Above zero is a glitch."""

COMPONENTS = 96
_HIGHEST_COUNTS = 1, 4, 16, 64


@dataclass(frozen=True, slots=True)
class Projection:
    """Standardises rows, and then perhaps keeps their principal components."""

    mean: Features
    scale: Features
    pca: Any

    def __call__(self, rows: Features) -> Features:
        standard = (rows - self.mean) * self.scale
        return standard if self.pca is None else np.asarray(self.pca.transform(standard))

    def folded(self, weights: Margins, bias: Margins) -> tuple[Margins, Margins]:
        """Weights and bias that do to raw rows what these do to projected ones."""
        if self.pca is not None:
            weights = self.pca.components_.T @ weights
            bias = bias - self.pca.mean_ @ weights
        weights = self.scale[:, None] * weights
        return weights, bias - self.mean @ weights

    def emit(self, graph: Graph, rows: str) -> str:
        if self.pca is None:
            return graph.scaled(rows, self.scale, -self.mean * self.scale)
        count = self.pca.n_components_
        return graph.affine(rows, *self.folded(np.eye(count), np.zeros(count)))


def fit_projection(rows: Features, spreads: Features, pca: bool, seed: int) -> Projection:
    """Give each column its spread; PCA is by randomized power iteration (section 3.4)."""
    deviation = rows.std(axis=0)
    # Rounding noise in a column that never varies must not be magnified.
    scale = np.where(deviation > 1e-3, spreads / np.maximum(deviation, 1e-3), 0).astype(np.float32)
    standard = Projection(rows.mean(axis=0), scale, None)
    if not pca:
        return standard
    count = min(COMPONENTS, len(rows) - 1, rows.shape[1])
    reducer = PCA(count, svd_solver="randomized", iterated_power=2, random_state=seed)
    return Projection(standard.mean, scale, reducer.fit(standard(rows)))


@dataclass(frozen=True, slots=True)
class Linear:
    """Logistic regression or LDA. Scaling, PCA and the model are exported as one product."""

    projection: Projection
    model: Any

    def margins(self, features: Features) -> Margins:
        return np.asarray(self.model.decision_function(self.projection(features)), np.float64)

    def emit(self, graph: Graph, features: str) -> str:
        weights = self.model.coef_.T.astype(np.float64)
        return graph.affine(features, *self.projection.folded(weights, self.model.intercept_))


def fit_logistic(projection: Projection, rows: Features, glitched: Labels) -> Linear:
    model = LogisticRegression(class_weight="balanced", max_iter=1000)
    return Linear(projection, model.fit(projection(rows), glitched))


def fit_lda(projection: Projection, rows: Features, glitched: Labels) -> Linear:
    # There can be fewer pictures than columns, so the covariance needs shrinking.
    model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1, priors=[0.5, 0.5])
    return Linear(projection, model.fit(projection(rows), glitched))


@dataclass(frozen=True, slots=True)
class Svc:
    projection: Projection
    model: Any

    def margins(self, features: Features) -> Margins:
        return np.asarray(self.model.decision_function(self.projection(features)))

    def emit(self, graph: Graph, features: str) -> str:
        rows, vectors = self.projection.emit(graph, features), self.model.support_vectors_
        kernel = graph.gaussians(rows, vectors, float(self.model.gamma), np.float16)
        return graph.affine(kernel, self.model.dual_coef_.T, self.model.intercept_)


def fit_svc(projection: Projection, rows: Features, glitched: Labels) -> Svc:
    # Support vectors are most of a model file. Fitted in half precision, they are stored exactly.
    points = projection(rows).astype(np.float16).astype(np.float64)
    gamma = 1 / (points.var(axis=0).sum() or 1)
    return Svc(projection, SVC(gamma=gamma, class_weight="balanced").fit(points, glitched))


@dataclass(frozen=True, slots=True)
class Threshold:
    """Compares the mean of one layer's highest cells with a limit, on a log scale."""

    layer: int
    cells: int
    limit: float

    def margins(self, features: Features) -> Margins:
        return _log_of_highest(features[:, self.layer], self.cells) - self.limit

    def emit(self, graph: Graph, features: str) -> str:
        highest = graph.highest(graph.op("Flatten", self._emit_layer(graph, features)), self.cells)
        mean = graph.op("ReduceMean", highest, graph.constant([1], np.int64))
        logs = graph.op("Log", graph.op("Add", mean, graph.constant(1)))
        return graph.op("Sub", logs, graph.constant(self.limit))

    def emit_heat(self, graph: Graph, features: str) -> str:
        """The layer that is judged, scaled to lie between 0 and 1."""
        layer = self._emit_layer(graph, features)
        peak = graph.op("Add", graph.op("GlobalMaxPool", layer), graph.constant(1))
        return graph.op("Div", layer, peak)

    def _emit_layer(self, graph: Graph, features: str) -> str:
        return graph.op("Gather", features, graph.constant([self.layer], np.int64), axis=1)


def fit_threshold(features: Features, glitched: Labels) -> Threshold:
    """The best by balanced accuracy, for features of pictures x layers x rows x columns."""
    fits = []
    for layer, cells in itertools.product(range(features.shape[1]), _HIGHEST_COUNTS):
        values = _log_of_highest(features[:, layer], cells)
        curve = roc(values[glitched], values[~glitched])
        gains = (curve.recall - curve.false_positive_rate)[1:]  # the first limit is infinite
        best = int(gains.argmax())
        limit = curve.threshold[best + 1 : best + 3].mean()  # halfway to the next value down
        fits.append((gains[best], Threshold(layer, cells, float(limit))))
    return max(fits, key=lambda fit: fit[0])[1]


def _log_of_highest(features: Features, cells: int) -> Margins:
    highest = np.partition(features.reshape(len(features), -1), -cells, axis=1)[:, -cells:]
    return np.asarray(np.log1p(highest.mean(axis=1, dtype=np.float64)))
