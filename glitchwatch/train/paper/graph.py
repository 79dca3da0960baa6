"""Builds an ONNX graph node by node."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike, NDArray
from onnx import TensorProto, helper, numpy_helper

from glitchwatch.detectors.still.model_file import IR_VERSION, OPSET

Shape = tuple[int, ...]


class Graph:
    """Values are known by name. Inputs and outputs have a batch axis first."""

    def __init__(self, examples: Mapping[str, NDArray[Any]]) -> None:
        """`examples` holds a batch of each input, which gives its type and shape."""
        self._examples = examples
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._made: dict[str, str] = {}

    def input(self, name: str) -> str:
        """An input, as float32."""
        is_float = self._examples[name].dtype == np.float32
        return name if is_float else self.op("Cast", name, to=TensorProto.FLOAT)

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def op(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        """The result of one operator. Asking for the same result twice computes it once."""
        request = repr((op_type, inputs, attributes))
        if request not in self._made:
            name = self._made[request] = f"{op_type.lower()}_{len(self._nodes)}"
            self._nodes.append(helper.make_node(op_type, inputs, [name], **attributes))
        return self._made[request]

    def affine(self, rows: str, weights: ArrayLike, bias: ArrayLike) -> str:
        """`rows @ weights + bias`."""
        return self.op("Gemm", rows, self.constant(weights), self.constant(bias))

    def scaled(self, value: str, scale: ArrayLike, offset: ArrayLike) -> str:
        """`value * scale + offset`, element by element."""
        return self.op("Add", self.op("Mul", value, self.constant(scale)), self.constant(offset))

    def gaussians(
        self, rows: str, centres: NDArray[np.float64], gamma: float, stored: DTypeLike = np.float32
    ) -> str:
        """exp(-gamma |row - centre|²) for each row and centre, with the square multiplied out."""
        columns = self.op("Cast", self.constant(centres.T, stored), to=TensorProto.FLOAT)
        own = self.constant(-gamma * (centres**2).sum(axis=1))
        exponent = self.op("Gemm", rows, columns, own, alpha=2 * gamma)
        lengths = self.op("ReduceSumSquare", rows, self.constant([1], np.int64))
        lengths = self.op("Mul", lengths, self.constant(gamma))
        return self.op("Exp", self.op("Sub", exponent, lengths))

    def highest(self, rows: str, count: int) -> str:
        name = f"highest_{len(self._nodes)}"
        inputs = [rows, self.constant([count], np.int64)]
        self._nodes.append(helper.make_node("TopK", inputs, [name, f"{name}_places"]))
        return name

    def finish(self, outputs: Mapping[str, tuple[str, Shape]]) -> onnx.ModelProto:
        """A model with the inputs that were used, and each output as name: (value, shape)."""
        nodes = self._nodes + [
            helper.make_node("Identity", [value], [name]) for name, (value, _) in outputs.items()
        ]
        used = {name for node in nodes for name in node.input}
        graph = helper.make_graph(
            nodes,
            "paper",
            [
                _batch_of(name, batch.shape[1:], helper.np_dtype_to_tensor_dtype(batch.dtype))
                for name, batch in self._examples.items()
                if name in used
            ],
            [_batch_of(name, shape) for name, (_, shape) in outputs.items()],
            self._constants,
        )
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
        )


def _batch_of(name: str, shape: Shape, element: int = TensorProto.FLOAT) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, element, ["batch", *shape])
