"""Checks graphs against the operators that CUDA and DirectML have, with no card.

ONNX Runtime lists a provider's kernels only where that provider starts. So these are from its
docs/OperatorKernels.md at commit 008eeb96, for opset 18 and the types that glitchwatch uses.
When a model gains an operator, look it up there and add it.
"""

from collections.abc import Iterator

import onnx

from glitchwatch.detectors.still import gpu_front_end, second_stage
from glitchwatch.detectors.still.graph import Graph
from glitchwatch.detectors.still.model_file import find_model, parse_info
from glitchwatch.detectors.still.rewrites import halved

OPSET = 18
_FLOATS = {"float32", "float16"}
_ARITHMETIC = (
    "Abs Add AveragePool BatchNormalization Clip Conv Div Erf Exp Floor Gemm LayerNormalization "
    "MatMul Max MaxPool Min Mul ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceSum "
    "ReduceSumSquare Relu Resize Round Sigmoid Softmax Sqrt Sub Tanh TopK"
)
_MOVES = "Cast Concat Expand Flatten Gather Identity Reshape Slice Squeeze Transpose Unsqueeze"
_BOTH = {
    **dict.fromkeys(_ARITHMETIC.split(), _FLOATS),
    **dict.fromkeys(_MOVES.split(), _FLOATS | {"uint8", "int8", "int32", "int64"}),
}
# The types that a node's first input and first output may have.
KERNELS = {
    "CUDA": {**_BOTH, "MatMulInteger": {"int8", "int32"}},
    "DirectML": {
        **_BOTH,
        "MatMulInteger": {"uint8", "int8", "int32"},
        "DynamicQuantizeLinear": {"float32", "uint8", "int8"},
    },
}


def gpu_graphs(model: str, size: tuple[int, int]) -> Iterator[tuple[str, bytes]]:
    """By name, all that may go to a GPU for frames of this height and width."""
    path = find_model(model)
    first = path.read_bytes()
    metadata = {each.key: each.value for each in onnx.load_from_string(first).metadata_props}
    is_joined = parse_info(metadata, path).front_end == gpu_front_end.FRONT_END
    second = second_stage.gpu_model(second_stage.SHIPPED)
    for precision, rewrite in ("float32", bytes), ("float16", halved):
        if graph := rewrite(first):
            yield f"first stage, {precision}", graph
            for batch in sorted({1, gpu_front_end.batch_for(size)}) if is_joined else ():
                name = f"front end for {batch}, {precision}"
                yield name, gpu_front_end.joined(graph, size, batch)
        yield f"second stage, {precision}", rewrite(second)


def without_kernel(model: bytes) -> tuple[int, dict[str, list[str]]]:
    """The number of nodes, and for each provider those that it is not known to run."""
    proto = _typed(model)
    graph = proto.graph
    opsets = {each.domain: each.version for each in proto.opset_import}
    values = *graph.input, *graph.value_info, *graph.output
    numbers = {value.name: value.type.tensor_type.elem_type for value in values}
    numbers |= {tensor.name: tensor.data_type for tensor in graph.initializer}
    types = {k: onnx.helper.tensor_dtype_to_np_dtype(v).name for k, v in numbers.items() if v}
    missing = {provider: [] for provider in KERNELS}
    for node in graph.node:
        used = {types.get(name, "unknown") for name in (*node.input[:1], node.output[0])}
        opset = opsets[node.domain]
        for provider, kernels in KERNELS.items():
            if node.domain or opset != OPSET or not used <= kernels.get(node.op_type, set()):
                missing[provider].append(f"{node.op_type}-{opset} of {', '.join(sorted(used))}")
    return len(graph.node), missing


def _typed(model: bytes) -> onnx.ModelProto:
    proto = onnx.load_from_string(model)
    del proto.graph.node[:]
    for node in Graph(model).in_order():
        proto.graph.node.add().ParseFromString(node.SerializeToString())
    for tensor in proto.graph.initializer:
        if len(tensor.dims) > 1:  # weights, which would only slow it
            tensor.ClearField("raw_data")
    return onnx.shape_inference.infer_shapes(proto, check_type=True, strict_mode=True)
