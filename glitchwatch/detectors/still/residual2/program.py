"""Runs planes' arithmetic as a fixed list of OpenCV calls on a few buffers.

Each call does so little to a byte that the time goes on reaching it. So nothing is allocated or
sliced while running, and a buffer is used again as soon as it is free, while it is in the cache.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.detectors.still.residual2.planes import Operation, Plane, Step, execution_order

Bytes: TypeAlias = NDArray[Any]

_CACHE_LINE = 64
_BINARY: dict[Operation, Callable[..., object]] = {
    Operation.MAX: cv2.max,
    Operation.MIN: cv2.min,
    Operation.DIFFERENCE: cv2.absdiff,
    Operation.MINUS: cv2.subtract,
    Operation.PLUS: cv2.add,
}
_THRESHOLDS = {
    Operation.AT_MOST: cv2.THRESH_BINARY_INV,
    Operation.OVER: cv2.THRESH_BINARY,
    Operation.CAPPED: cv2.THRESH_TRUNC,
}


class Program:
    def __init__(self, inputs: Mapping[Plane, Bytes], results: Mapping[Plane, Bytes]) -> None:
        """Every run reads the input planes' arrays, and writes the results' arrays."""
        fixed = {plane.step: array for plane, array in (*inputs.items(), *results.items())}
        steps = execution_order(results)
        buffers = fixed | _shared_buffers(steps, fixed)
        self._calls = [_call(step, buffers) for step in steps]

    def run(self) -> None:
        for call in self._calls:
            call()


def aligned(height: int, width: int) -> Bytes:
    """An array whose every row starts a cache line."""
    pitch = width + -width % _CACHE_LINE
    memory = np.empty(height * pitch + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + height * pitch].reshape(height, pitch)[:, :width]


def _shared_buffers(steps: list[Step], fixed: Mapping[Step, Bytes]) -> dict[Step, Bytes]:
    last_reader = {plane.step: step for step in steps for plane in step.operands}
    height, width = np.max([step.shape for step in steps], axis=0)
    buffers: dict[Step, Bytes] = {}
    free: list[Bytes] = []
    for step in steps:
        spent = [
            source
            for source in dict.fromkeys(plane.step for plane in step.operands)
            if last_reader[source] is step and source not in fixed
        ]
        # A step may write over an operand only if it reads each byte in the place that it writes.
        shifted = {plane.step for plane in step.operands if not plane.is_whole}
        free += [buffers[source] for source in spent if source not in shifted]
        if step not in fixed:
            buffers[step] = free.pop() if free else aligned(height, width)
        free += [buffers[source] for source in spent if source in shifted]
    return buffers


def _call(step: Step, buffers: Mapping[Step, Bytes]) -> Callable[[], object]:
    *operands, result = (_view(plane, buffers) for plane in (*step.operands, Plane.of(step)))
    if step.operation in _BINARY:
        return partial(_BINARY[step.operation], *operands, result)
    how = step.level, step.mark, _THRESHOLDS[step.operation]
    return partial(cv2.threshold, operands[0], *how, result)


def _view(plane: Plane, buffers: Mapping[Step, Bytes]) -> Bytes:
    rows, columns = (slice(x.start, x.stop, x.step) for x in (plane.rows, plane.columns))
    return buffers[plane.step][rows, columns]
