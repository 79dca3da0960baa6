"""Edits a model with protobuf alone, since the `onnx` package is only in an extra."""

import importlib
import itertools
from collections.abc import Iterable
from functools import cache
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

# The fields of onnx.proto that are used here, as `name number type`. A star marks a repeated one.
# Protobuf carries all the others along unread.
_SCHEMA = {
    "Model": "graph 7 Graph",
    "Graph": "node 1 *Node, initializer 5 *Tensor, input 11 *Value, output 12 *Value",
    "Node": "input 1 *string, output 2 *string, name 3 string, op_type 4 string, "
    "attribute 5 *Attribute",
    "Attribute": "name 1 string, i 3 int64, ints 8 *int64, type 20 int32",
    "Tensor": "dims 1 *int64, data_type 2 int32, float_data 4 *float, int32_data 5 *int32, "
    "name 8 string, raw_data 9 bytes",
    "Value": "name 1 string, type 2 Type",
    "Type": "tensor_type 1 TensorType",
    "TensorType": "elem_type 1 int32, shape 2 Shape",
    "Shape": "dim 1 *Dimension",
    "Dimension": "dim_value 1 int64",
}
_ELEMENT_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7, "float16": 10}
_DTYPES = {number: name for name, number in _ELEMENT_TYPES.items()}
_INT, _INTS = 2, 7


class Graph:
    """A model's graph. Tensors go by their names, and ONNX Runtime puts the nodes in order."""

    def __init__(self, model: bytes) -> None:
        self._model = _model_class().FromString(model)
        self._graph = self._model.graph
        self.nodes = self._graph.node
        taken = {*self.makers(), *(tensor.name for tensor in self._graph.initializer)}
        self._names = (
            f"glitchwatch/{number}"
            for number in itertools.count()
            if f"glitchwatch/{number}" not in taken
        )

    def serialized(self) -> bytes:
        return bytes(self._model.SerializeToString())

    def pruned(self) -> bytes:
        """Serialized, without the nodes and constants that no output needs."""
        needed = self.needed_for(value.name for value in self._graph.output)
        for at in reversed(range(len(self.nodes))):
            if needed.isdisjoint(self.nodes[at].output):
                del self.nodes[at]
        for at in reversed(range(len(self._graph.initializer))):
            if self._graph.initializer[at].name not in needed:
                del self._graph.initializer[at]
        return self.serialized()

    def makers(self) -> dict[str, Any]:
        """The node that makes each tensor."""
        return {name: node for node in self.nodes for name in node.output}

    def in_order(self) -> list[Any]:
        """The nodes, each after those that it reads."""
        places = {name: at for at, node in enumerate(self.nodes) for name in node.output if name}
        reads = [[places[name] for name in node.input if name in places] for node in self.nodes]
        return [self.nodes[at] for at in TopologicalSorter(dict(enumerate(reads))).static_order()]

    def needed_for(self, tensors: Iterable[str]) -> set[str]:
        """These, and all that they are computed from."""
        makers, waiting, needed = self.makers(), list(tensors), set()
        while waiting:
            if (name := waiting.pop()) not in needed:
                needed.add(name)
                waiting += makers[name].input if name in makers else ()
        return needed

    def float32_constants(self) -> set[str]:
        wanted = _ELEMENT_TYPES["float32"]
        return {tensor.name for tensor in self._graph.initializer if tensor.data_type == wanted}

    def array(self, constant: str) -> NDArray[Any]:
        tensor = next(each for each in self._graph.initializer if each.name == constant)
        dtype, listed = _DTYPES[tensor.data_type], tensor.float_data or tensor.int32_data
        flat = np.array(listed, dtype) if listed else np.frombuffer(tensor.raw_data, dtype)
        return flat.reshape(tuple(tensor.dims))

    def feed(self, model: bytes) -> None:
        """Pass the one output to the one input of another model, whose outputs take its place."""
        other = Graph(model)._graph
        kept = {value.name: value.name for value in other.output}
        kept |= {"": "", other.input[0].name: self._graph.output.pop().name}
        for node in other.node:
            node.name = ""
            for names in node.input, node.output:
                names[:] = [kept.get(name, f"next/{name}") for name in names]
        for tensor in other.initializer:
            tensor.name = f"next/{tensor.name}"
        self.nodes.extend(other.node)
        self._graph.initializer.extend(other.initializer)
        self._graph.output.extend(other.output)

    def add(self, operator: str, *inputs: Any, **attributes: int | list[int]) -> str:
        """Add a node, and return its output. An input is a tensor's name, or a constant."""
        names = [x if isinstance(x, str) else self.constant(np.asarray(x)) for x in inputs]
        node = self._graph.node.add(op_type=operator, input=names, output=[next(self._names)])
        for name, value in attributes.items():
            if isinstance(value, int):
                node.attribute.add(name=name, i=value, type=_INT)
            else:
                node.attribute.add(name=name, ints=value, type=_INTS)
        return str(node.output[0])

    def cast(self, tensor: str, dtype: DTypeLike, name: str | None = None) -> str:
        made = self.add("Cast", tensor, to=_ELEMENT_TYPES[np.dtype(dtype).name])
        self.nodes[-1].output[0] = name or made
        return name or made

    def add_input(self, name: str, shape: tuple[int, ...]) -> str:
        _describe_bytes(self._graph.input.add(name=name), shape)
        return name

    def supply(self, name: str, tensor: str, shape: tuple[int, ...]) -> None:
        """Let the tensor, as bytes, take the place of an input. It becomes an output too."""
        for value in [value for value in self._graph.input if value.name == name]:
            self._graph.input.remove(value)
        self.cast(tensor, np.uint8, name)
        _describe_bytes(self._graph.output.add(name=name), shape)

    def constant(self, array: NDArray[Any], name: str | None = None) -> str:
        name = name or next(self._names)
        self._graph.initializer.add(
            name=name,
            dims=array.shape,
            data_type=_ELEMENT_TYPES[array.dtype.name],
            raw_data=array.tobytes(),
        )
        return name


def _describe_bytes(value: Any, shape: tuple[int, ...]) -> None:
    value.type.tensor_type.elem_type = _ELEMENT_TYPES["uint8"]
    for size in shape:
        value.type.tensor_type.shape.dim.add(dim_value=size)


@cache
def _model_class() -> Any:
    descriptors, pools, factory = (
        importlib.import_module(f"google.protobuf.{name}")
        for name in ("descriptor_pb2", "descriptor_pool", "message_factory")
    )
    file = descriptors.FileDescriptorProto(name="onnx_part.proto")
    for message, fields in _SCHEMA.items():
        described = file.message_type.add(name=message)
        for name, number, kind in map(str.split, fields.split(",")):
            label = "LABEL_REPEATED" if kind.startswith("*") else "LABEL_OPTIONAL"
            kind = kind.lstrip("*")
            typed = {"type_name": kind} if kind in _SCHEMA else {"type": f"TYPE_{kind.upper()}"}
            described.field.add(name=name, number=int(number), label=label, **typed)
    pool = pools.DescriptorPool()
    pool.Add(file)
    return factory.GetMessageClass(pool.FindMessageTypeByName("Model"))
