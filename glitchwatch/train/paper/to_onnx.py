"""Joins specialists and combiner into one ONNX graph."""

from collections.abc import Sequence

import onnx

from glitchwatch.train.paper.cache import Arrays
from glitchwatch.train.paper.combiner import Combiner
from glitchwatch.train.paper.graph import Graph, Shape
from glitchwatch.train.paper.specialist import Specialist


def to_onnx(
    specialists: Sequence[Specialist], combiner: Combiner, examples: Arrays
) -> onnx.ModelProto:
    graph, count = Graph(examples), len(specialists)
    margins = graph.op("Concat", *(specialist.emit(graph) for specialist in specialists), axis=1)
    probabilities, scores = combiner.emit(graph, margins)
    outputs: dict[str, tuple[str, Shape]] = {
        "score": (scores, ()),
        "specialists": (probabilities, (count,)),
    }
    heats = [specialist.emit_heat(graph) for specialist in specialists]
    if warm := next(filter(None, heats), None):
        # A cold map makes the box the whole picture.
        cold = graph.op("Mul", warm, graph.constant(0))
        heat = graph.op("Concat", *(heat or cold for heat in heats), axis=1)
        outputs["heat"] = heat, (count, *examples["anomaly"].shape[2:])
    return graph.finish(outputs)
