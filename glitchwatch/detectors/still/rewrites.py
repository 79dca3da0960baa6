"""Rewrites a model for a GPU as it is loaded. The file stays as the CPU wants it."""

import numpy as np

from glitchwatch.detectors.still.graph import Graph

_PRODUCTS = "Conv", "MatMul"
# These stay in float16 between two products. Means and norms do not, since their sums may overflow.
_ON_ALL_INPUTS = "Add", "Concat", "Div", "Erf", "MaxPool", "Mul", "Relu", "Softmax"
_ON_FIRST_INPUT = "Reshape", "Resize", "Slice", "Squeeze", "Transpose"


def dequantised(model: bytes) -> bytes:
    """With float matrices in place of 8-bit ones, whose operators CUDA leaves to the CPU.

    ONNX Runtime's quantiser writes each product as
    `Mul(Cast(MatMulInteger(x, matrix, _, zeros)), Mul(_, scales))`, with `x` quantised just before.
    """
    graph = Graph(model)
    makers = graph.makers()
    readers = {name: node for node in graph.nodes for name in node.input}
    for product in [node for node in graph.nodes if node.op_type == "MatMulInteger"]:
        quantised, matrix, _, zeros = product.input
        last = readers[readers[product.output[0]].output[0]]
        scales = graph.array(makers[last.input[1]].input[1])
        weights = (graph.array(matrix).astype(np.float32) - graph.array(zeros)) * scales
        last.op_type = "MatMul"
        last.input[:] = _in_steps(graph, makers[quantised].input[0]), graph.constant(weights)
    return graph.pruned()


def _in_steps(graph: Graph, tensor: str) -> str:
    """Rounded as the CPU's bytes are. The thresholds were fitted with that rounding."""
    span = graph.add("Sub", graph.add("ReduceMax", tensor), graph.add("ReduceMin", tensor))
    step = graph.add("Div", span, np.float32(255))
    return graph.add("Mul", graph.add("Round", graph.add("Div", tensor, step)), step)


def halved(model: bytes) -> bytes | None:
    """With convolutions and matrix products in float16, or None if it has neither.

    All after the last of them stays in float32: a float16 sigmoid would clip the margin.
    """
    graph = Graph(model)
    products = [node for node in graph.nodes if node.op_type in _PRODUCTS]
    if not products:
        return None
    early = graph.needed_for(node.output[0] for node in products)
    constants = graph.float32_constants()
    halves: dict[str, str] = {}
    made_in_half: set[str] = set()

    def half_of(name: str) -> str:
        if name not in halves:
            halves[name] = f"{name}/float16"
            if name in constants:
                graph.constant(graph.array(name).astype(np.float16), halves[name])
            else:
                graph.cast(name, np.float16, halves[name])
        return halves[name]

    for node in graph.in_order():
        data = node.input[:1] if node.op_type in _ON_FIRST_INPUT else node.input[:]
        follows = node.op_type in _ON_ALL_INPUTS + _ON_FIRST_INPUT and made_in_half & {*data}
        if (result := node.output[0]) in early and (follows or node.op_type in _PRODUCTS):
            node.input[: len(data)] = [name and half_of(name) for name in data]
            node.output[0] = halves[result] = f"{result}/float16"
            made_in_half.add(result)
            graph.cast(halves[result], np.float32, result)
    return graph.pruned()
