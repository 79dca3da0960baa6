"""The random forest, written out in standard ONNX operators, since DirectML has none for trees."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from glitchwatch.train.paper.graph import Graph

_TREES = 100
_DEPTH = 12
_LEAVES = 64  # keeps a forest near 250 kB however large the corpus
_SMOOTHING = 0.01  # added to both shares of the vote, so that a unanimous one has a finite margin


@dataclass(frozen=True, slots=True)
class Forest:
    forest: Any

    def margins(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        clean, glitched = self.forest.predict_proba(features.reshape(len(features), -1)).T
        return np.asarray(np.log(glitched + _SMOOTHING) - np.log(clean + _SMOOTHING))

    def emit(self, graph: Graph, features: str) -> str:
        leaves = self._emit_descent(graph, graph.op("Flatten", features))
        shares = [tree.tree_.value[:, 0, 1] for tree in self.forest.estimators_]
        votes = graph.op("Gather", graph.constant(np.concatenate(shares)), leaves)
        share = graph.op("ReduceMean", votes, graph.constant([1], np.int64))
        glitched = graph.op("Log", graph.op("Add", share, graph.constant(_SMOOTHING)))
        clean = graph.op("Log", graph.op("Sub", graph.constant(1 + _SMOOTHING), share))
        return graph.op("Sub", glitched, clean)

    def _emit_descent(self, graph: Graph, rows: str) -> str:
        """Step down every tree at once. Nodes are numbered across trees; a leaf leads to itself."""
        trees = [tree.tree_ for tree in self.forest.estimators_]
        roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        columns = np.concatenate([np.maximum(tree.feature, 0) for tree in trees])
        column_of = graph.constant(columns, np.int32)
        limit_of = graph.constant(_rounded_down(np.concatenate([t.threshold for t in trees])))
        left_of = graph.constant(_linked([t.children_left for t in trees], roots), np.int32)
        right_of = graph.constant(_linked([t.children_right for t in trees], roots), np.int32)
        batch = graph.op("Shape", rows, end=1)
        shape = graph.op("Concat", batch, graph.constant([len(trees)], np.int64), axis=0)
        nodes = graph.op("Expand", graph.constant(roots, np.int32), shape)
        for _ in range(max(tree.max_depth for tree in trees)):
            values = graph.op("GatherElements", rows, graph.op("Gather", column_of, nodes), axis=1)
            above = graph.op("Greater", values, graph.op("Gather", limit_of, nodes))
            right, left = graph.op("Gather", right_of, nodes), graph.op("Gather", left_of, nodes)
            nodes = graph.op("Where", above, right, left)
        return nodes


def fit_forest(features: NDArray[np.float32], glitched: NDArray[np.bool_], seed: int) -> Forest:
    forest = RandomForestClassifier(
        _TREES, max_depth=_DEPTH, max_leaf_nodes=_LEAVES, class_weight="balanced", random_state=seed
    )
    return Forest(forest.fit(features.reshape(len(features), -1), glitched))


def _linked(children: list[NDArray[np.intp]], roots: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.concatenate(
        [
            root + np.where(child < 0, np.arange(len(child)), child)
            for child, root in zip(children, roots, strict=True)
        ]
    )


def _rounded_down(limits: NDArray[np.float64]) -> NDArray[np.float32]:
    """Rounding a limit to the nearest float32 could carry it past a value that lay just above."""
    nearest = limits.astype(np.float32)
    return np.where(nearest > limits, np.nextafter(nearest, np.float32(-np.inf)), nearest)
