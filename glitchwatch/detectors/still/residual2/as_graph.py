"""`residual-2` as ONNX nodes for one size of frame, so that a GPU can compute it.

It keeps to operators that ONNX Runtime has for both CUDA and DirectML. CUDA cannot do arithmetic
on bytes, so the filters work in float16, which holds their whole numbers exactly. The results are
the CPU's, except that a resized pixel or a seam's strength may round the other way.
Every tensor is frames x channels x rows x columns. A 0 in a new shape keeps the number of frames.
"""

import functools
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.detectors.still.graph import Graph
from glitchwatch.detectors.still.residual2 import pooling, shrinking
from glitchwatch.detectors.still.residual2.evidence import AMOUNTS, REACH, Evidence, evidence
from glitchwatch.detectors.still.residual2.planes import (
    Operation,
    Plane,
    Step,
    execution_order,
    input_plane,
)
from glitchwatch.detectors.still.residual2.pooling import HEIGHT, WIDTH, Cells

Size = tuple[int, int]  # height and width

_CHANNELS, _ROWS, _COLUMNS = 1, 2, 3
_GREY_WEIGHTS = np.array([9798, 19235, 3735], np.float32) / 2**15  # OpenCV's own
_LONGEST_SIDE = 4096  # after halving; working out the weights of a resize needs its square
_TEXTURE = HEIGHT // 2, WIDTH // 2


def supports(size: Size) -> bool:
    """OpenCV enlarges by other rules than it shrinks by, and a small frame costs little anyway."""
    height, width = shrinking.bounded_size(*size)
    return HEIGHT <= height <= _LONGEST_SIDE and WIDTH <= width <= _LONGEST_SIDE


def add_to(graph: Graph, frames: Sequence[str], size: Size) -> None:
    """Compute the model's inputs from `frames`, each 1 x rows x columns x RGB, in bytes."""
    batch = graph.add("Concat", *frames, axis=0) if len(frames) > 1 else frames[0]
    picture = graph.add("Transpose", graph.cast(batch, np.float32), perm=[0, 3, 1, 2])
    bounded = shrinking.bounded_size(*size)
    picture = _halved_to(graph, picture, size, bounded)
    cells = Cells.of(*bounded)
    found, filters = _filtered(graph, picture, bounded, cells)
    detail = _colours(graph, picture, bounded), _peaks(graph, filters.stack(found.maxima), cells)
    texture = (
        _means(graph, filters.stack(found.sums), cells),
        _seams(graph, filters.stack([found.row_steps]), found.row_steps.shape, _ROWS, 1),
        _seams(graph, filters.stack([found.column_steps]), found.column_steps.shape, _COLUMNS, 4),
    )
    for name, parts, shape in (
        ("detail", detail, (len(frames), pooling.DETAIL_CHANNELS, HEIGHT, WIDTH)),
        ("texture", texture, (len(frames), pooling.TEXTURE_CHANNELS, *_TEXTURE)),
    ):
        graph.supply(name, graph.add("Concat", *parts, axis=_CHANNELS), shape)


class _Filters:
    """Turns planes into tensors."""

    def __init__(self, graph: Graph, tensors: dict[Plane, str]) -> None:
        self._graph, self._tensors = graph, tensors

    def stack(self, planes: Sequence[Plane]) -> str:
        for step in execution_order(planes):
            if Plane.of(step) not in self._tensors:
                self._tensors[Plane.of(step)] = self._result(step)
        stacked = self._graph.add("Concat", *map(self._tensor, planes), axis=_CHANNELS)
        return self._graph.cast(stacked, np.float32)

    def _tensor(self, plane: Plane) -> str:
        if plane not in self._tensors:
            whole, rows, columns = self._tensors[Plane.of(plane.step)], plane.rows, plane.columns
            limits = [rows.start, columns.start], [rows.stop, columns.stop]
            steps = [rows.step, columns.step]
            self._tensors[plane] = self._graph.add("Slice", whole, *limits, [2, 3], steps)
        return self._tensors[plane]

    def _result(self, step: Step) -> str:
        add, half, operands = self._graph.add, np.float16, [*map(self._tensor, step.operands)]
        match step.operation:
            case Operation.MAX:
                return add("Max", *operands)
            case Operation.MIN:
                return add("Min", *operands)
            case Operation.DIFFERENCE:
                return add("Abs", add("Sub", *operands))
            case Operation.MINUS:
                return add("Relu", add("Sub", *operands))
            case Operation.PLUS:
                return add("Clip", add("Add", *operands), half(0), half(255))
            case Operation.CAPPED:
                return add("Clip", *operands, half(0), half(step.level))
            case Operation.AT_MOST:
                margin = add("Sub", half(step.level + 1), *operands)
            case _:
                margin = add("Sub", *operands, half(step.level))
        return add("Mul", add("Clip", margin, half(0), half(1)), half(step.mark))


def _filtered(graph: Graph, picture: str, size: Size, cells: Cells) -> tuple[Evidence, _Filters]:
    wanted = cells.rows * cells.height, cells.columns * cells.width
    for axis, length, kept in zip((_ROWS, _COLUMNS), size, wanted, strict=True):
        places = np.arange(-REACH, kept + REACH).clip(0, length - 1)
        picture = graph.add("Gather", picture, places, axis=axis)
    colours = [_part(graph, picture, _CHANNELS, at, at + 1) for at in range(3)]
    # Not a matrix product, in which CUDA would round the weights to ten bits.
    shares = [graph.add("Mul", *pair) for pair in zip(colours, _GREY_WEIGHTS, strict=True)]
    grey = _rounded(graph, _reduce(graph, "Add", shares))
    tensors = {
        input_plane(wanted[0] + 2 * REACH, wanted[1] + 2 * REACH): graph.cast(tensor, np.float16)
        for tensor in (grey, *colours)
    }
    planes = list(tensors)
    return evidence(planes[0], planes[1:], cells.row_step), _Filters(graph, tensors)


def _colours(graph: Graph, picture: str, size: Size) -> str:
    halved = shrinking.halved_size(size, (HEIGHT, WIDTH))
    picture = _halved_to(graph, picture, size, halved)
    return _resized(graph, picture, halved, (HEIGHT, WIDTH), cv2.INTER_AREA)


def _peaks(graph: Graph, maxima: str, cells: Cells) -> str:
    window = [1, cells.width // 2]
    peaks = graph.add("MaxPool", maxima, kernel_shape=window, strides=window)
    size = 2 * cells.rows, 2 * cells.columns
    return _resized(graph, _lookup(graph, pooling.LOG, peaks), size, (HEIGHT, WIDTH))


def _means(graph: Graph, sums: str, cells: Cells) -> str:
    by_cell = graph.add("Reshape", sums, [0, 1, -1, cells.width])
    totals = graph.add("MatMul", by_cell, np.ones((cells.width, 1), np.float32))
    size, roots = (cells.rows, cells.columns), pooling.roots(255 * cells.width)
    totals = graph.add("Reshape", totals, [0, AMOUNTS, *size])
    return _resized(graph, _lookup(graph, roots, totals), size, _TEXTURE)


def _seams(graph: Graph, marks: str, size: Size, axis: int, full: int) -> str:
    """Both measures of the lines that follow each other along `axis`. No mark exceeds `full`."""
    lines, length = size if axis == _ROWS else size[::-1]
    if axis == _COLUMNS:
        marks = graph.add("Transpose", marks, perm=[0, 1, 3, 2])
    parts = pooling.seam_parts(length)
    inside = np.zeros((length, len(parts)), np.float32)
    for column, part in enumerate(parts):
        inside[part, column] = 1
    counts = graph.add("MatMul", marks, inside)
    each = [_part(graph, counts, _COLUMNS, at, at + 1) for at in range(len(parts))]
    largest = full * parts[0].stop
    overall = _lookup(graph, pooling.roots(largest * len(parts)), _reduce(graph, "Add", each))
    weak = _lookup(graph, pooling.roots(largest), _second_smallest(graph, each))
    cells = _TEXTURE[axis - _ROWS]
    best = _best_in_cells(graph, graph.add("Concat", overall, weak, axis=_CHANNELS), lines, cells)
    shape = [0, 2, cells, 1] if axis == _ROWS else [0, 2, 1, cells]
    return graph.add("Expand", graph.add("Reshape", best, shape), [1, 2, *_TEXTURE])


def _second_smallest(graph: Graph, tensors: Sequence[str]) -> str:
    smallest, second = graph.add("Min", *tensors[:2]), graph.add("Max", *tensors[:2])
    for tensor in tensors[2:-1]:
        second = graph.add("Min", second, graph.add("Max", smallest, tensor))
        smallest = graph.add("Min", smallest, tensor)
    return graph.add("Min", second, graph.add("Max", smallest, tensors[-1]))


def _best_in_cells(graph: Graph, strengths: str, lines: int, cells: int) -> str:
    """Cells with fewer lines than others repeat their last, so that one window fits all."""
    edges = np.arange(cells + 1) * lines // cells
    largest = int(np.diff(edges).max())
    places = np.minimum(edges[:-1, None] + np.arange(largest), edges[1:, None] - 1)
    even = graph.add("Gather", strengths, places.ravel(), axis=_ROWS)
    return graph.add("MaxPool", even, kernel_shape=[largest, 1], strides=[largest, 1])


def _halved_to(graph: Graph, picture: str, size: Size, wanted: Size) -> str:
    while size != wanted:
        means = graph.add("AveragePool", picture, kernel_shape=[2, 2], strides=[2, 2])
        picture, size = _rounded(graph, means), (size[0] // 2, size[1] // 2)
    return picture


def _resized(
    graph: Graph, tensor: str, size: Size, wanted: Size, how: int = cv2.INTER_LINEAR
) -> str:
    if size == wanted:
        return tensor
    # OpenCV tells its own weights, when it resizes the identity.
    down, across = (
        cv2.resize(np.eye(old, dtype=np.float32), (new, old), interpolation=how)
        for old, new in zip(size, wanted, strict=True)
    )
    return _rounded(graph, graph.add("MatMul", down.T, graph.add("MatMul", tensor, across)))


def _lookup(graph: Graph, table: NDArray[Any], numbers: str) -> str:
    return graph.add("Gather", table.astype(np.float32), graph.cast(numbers, np.int32))


def _rounded(graph: Graph, tensor: str) -> str:
    return graph.add("Floor", graph.add("Add", tensor, np.float32(0.5)))


def _part(graph: Graph, tensor: str, axis: int, start: int, stop: int) -> str:
    return graph.add("Slice", tensor, [start], [stop], [axis])


def _reduce(graph: Graph, operator: str, tensors: Sequence[str]) -> str:
    return functools.reduce(functools.partial(graph.add, operator), tensors)
