"""Runs a model's front end on its GPU, so that only the frame's bytes are uploaded.

Front end and model are joined into one graph, so nothing leaves the card between them. A GPU plans
its kernels for fixed shapes, so each size of frame has a session for a batch, and one for a lone
frame.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.device import Device
from glitchwatch.core.frame import Pixels
from glitchwatch.detectors.runtime import Arrays, GpuSession, Run
from glitchwatch.detectors.still.graph import Graph
from glitchwatch.detectors.still.residual2 import as_graph, model_inputs
from glitchwatch.detectors.still.residual2.as_graph import Size

FRONT_END = "residual-2"
BATCH = 4

_Shape = tuple[Size, int]  # and the number of frames

_BATCH_PIXELS = 4 * 1920 * 1200  # what fits the memory that a session may take
_MAX_LONE_SESSIONS, _MAX_BATCH_SESSIONS = 4, 2
_RECENT_RUNS = 100
_RUNS_WORTH_A_SESSION = 8  # of the recent ones: in a folder of screenshots, all sizes may differ
_ROUNDING = 1  # the most by which a probe's inputs may differ from the CPU's


class GpuFrontEnd:
    def __init__(self, model: bytes, device: Device, warn: Callable[[str], None]) -> None:
        """`warn` is told why, the first time that the GPU fails a batch, or a lone frame."""
        self._model, self._device, self._warn = model, device, warn
        self._sessions: dict[_Shape, GpuSession] = {}
        self._recent: deque[_Shape] = deque(maxlen=_RECENT_RUNS)
        self._warned: set[str] = set()

    def run(self, outputs: list[str], pictures: Sequence[Pixels]) -> dict[int, Arrays]:
        """The model's outputs by a picture's place. The CPU's front end must serve the others."""
        places: dict[Size, list[int]] = defaultdict(list)
        for at, picture in enumerate(pictures):
            if as_graph.supports(size := (picture.shape[0], picture.shape[1])):
                places[size].append(at)
        rows: dict[int, Arrays] = {}
        for size, waiting in places.items():
            while waiting:
                session, batch = self._choose(size, len(waiting))
                taken, waiting = waiting[:batch], waiting[batch:]
                if session is None:
                    continue
                padded = taken + taken[-1:] * (batch - len(taken))
                if (
                    arrays := session.run(outputs, _inputs([pictures[at] for at in padded]))
                ) is None:
                    self._warn_once((size, batch))
                    return rows  # a card that hangs would keep each other session waiting too
                rows |= {at: row_of(arrays, row) for row, at in enumerate(taken)}
        return rows

    def _choose(self, size: Size, count: int) -> tuple[GpuSession | None, int]:
        """Frames that fill no more than half of a batch go one by one."""
        batch = batch_for(size)
        if 1 < batch < 2 * count and (session := self._ready((size, batch))):
            return session, batch
        return self._ready((size, 1)), 1

    def _ready(self, shape: _Shape) -> GpuSession | None:
        self._recent.append(shape)
        session = self._sessions.get(shape) or self._open(shape)
        if session and not session.is_ready():
            self._warn_once(shape)
            return None
        return session

    def _open(self, shape: _Shape) -> GpuSession | None:
        counts, is_batch = Counter(self._recent), shape[1] > 1
        if (self._sessions or is_batch) and counts[shape] < _RUNS_WORTH_A_SESSION:
            return None
        for old in self._sessions.keys() - counts.keys():
            self._sessions.pop(old).close()
        alike = sum((batch > 1) == is_batch for _, batch in self._sessions)
        if alike >= (_MAX_BATCH_SESSIONS if is_batch else _MAX_LONE_SESSIONS):
            return None
        model, check = partial(joined, self._model, *shape), partial(_probe, *shape)
        self._sessions[shape] = GpuSession(model, self._device, check)
        return self._sessions[shape]

    def _warn_once(self, shape: _Shape) -> None:
        (height, width), batch = shape
        what = "Frames go to the GPU one by one" if batch > 1 else "The front end runs on the CPU"
        if what not in self._warned:
            self._warned.add(what)
            self._warn(
                f"{what} for now, which costs more: on {self._device} at {width}x{height}, "
                f"{self._sessions[shape].cause}. If that lasts, a newer driver may help."
            )


def batch_for(size: Size) -> int:
    return max(1, min(BATCH, _BATCH_PIXELS // (size[0] * size[1])))


def row_of(arrays: Arrays, row: int) -> Arrays:
    return {name: array[row] for name, array in arrays.items()}


def joined(model: bytes, size: Size, batch: int = 1) -> bytes:
    """A model that takes frames of this size, and also gives its front end's outputs."""
    graph = Graph(model)
    frames = [graph.add_input(_frame_name(at), (1, *size, 3)) for at in range(batch)]
    as_graph.add_to(graph, frames, size)
    return graph.serialized()


def differences_from_cpu(run: Run, pictures: Sequence[Pixels]) -> list[NDArray[Any]]:
    """For each of the front end's outputs, of each picture."""
    expected = [model_inputs(picture) for picture in pictures]
    ours = run(list(expected[0]), _inputs(pictures))
    return [
        np.abs(ours[name][row].astype(np.int16) - theirs)
        for row, grids in enumerate(expected)
        for name, theirs in grids.items()
    ]


def probe_picture(size: Size, seed: int = 0) -> Pixels:
    """Something for every filter: ramps, noise, dots, plain blocks, a stuck channel and black."""
    rng, (height, width) = np.random.default_rng(seed), size
    blocks = rng.integers(0, 256, (12, 20, 3), np.uint8)
    blocks[::3, ::3] = 0
    picture = cast(Pixels, cv2.resize(blocks, (width, height), interpolation=cv2.INTER_NEAREST))
    picture[: height // 3] = cv2.resize(blocks, (width, height // 3))
    noisy = picture[height // 4 : height // 2, width // 2 :, :2]
    noisy ^= rng.integers(0, 64, noisy.shape, np.uint8)
    picture[5::23, 7::19] = rng.integers(0, 256, picture[5::23, 7::19].shape, np.uint8)
    return picture


def _probe(size: Size, batch: int, run: Run) -> None:
    pictures = [probe_picture(size, seed) for seed in range(batch)]
    gap = max(gaps.max() for gaps in differences_from_cpu(run, pictures))
    if gap > _ROUNDING:
        raise RuntimeError(f"a test picture came out up to {gap} levels from the CPU's")


def _inputs(pictures: Sequence[Pixels]) -> Arrays:
    """Each is an input of its own, since stacking them here would copy them all."""
    return {_frame_name(at): np.ascontiguousarray(each)[None] for at, each in enumerate(pictures)}


def _frame_name(at: int) -> str:
    return f"glitchwatch/frame{at}"
