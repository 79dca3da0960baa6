"""Runs a model's front end on its GPU, so that only the frame's bytes are uploaded.

Front end and model are joined into one graph, so nothing leaves the card between them. A GPU plans
its kernels for fixed shapes, so each size of frame has a session of its own.
"""

from collections import Counter, deque
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels
from glitchwatch.detectors.runtime import Arrays, Device, GpuSession, Run
from glitchwatch.detectors.still.graph import Graph
from glitchwatch.detectors.still.residual2 import as_graph, model_inputs
from glitchwatch.detectors.still.residual2.as_graph import Size

FRONT_END = "residual-2"

_FRAME = "glitchwatch/frame"
_MAX_SESSIONS = 4
_RECENT_FRAMES = 100
_FRAMES_WORTH_A_SESSION = 8  # of the recent ones: in a folder of screenshots, all sizes may differ
_ROUNDING = 1  # the most by which a probe's inputs may differ from the CPU's


class GpuFrontEnd:
    def __init__(self, model: bytes, device: Device, warn: Callable[[str], None]) -> None:
        """`warn` is told why, the first time that the GPU fails."""
        self._model, self._device, self._warn = model, device, warn
        self._sessions: dict[Size, GpuSession] = {}
        self._recent: deque[Size] = deque(maxlen=_RECENT_FRAMES)
        self._has_warned = False

    def run(self, outputs: list[str], picture: Pixels) -> Arrays | None:
        """The model's outputs for a batch of one, or None if the CPU's front end must serve."""
        size = picture.shape[0], picture.shape[1]
        if not as_graph.supports(size):
            return None
        self._recent.append(size)
        if (session := self._session_for(size)) is None:
            return None
        arrays = session.run(outputs, _inputs(picture))
        if arrays is None and not self._has_warned:
            self._has_warned = True
            self._warn(
                f"The front end runs on the CPU for now, which costs more: on {self._device} at "
                f"{size[1]}x{size[0]}, {session.cause}. If that lasts, a newer driver may help."
            )
        return arrays

    def _session_for(self, size: Size) -> GpuSession | None:
        if size not in self._sessions:
            counts = Counter(self._recent)
            if self._sessions and counts[size] < _FRAMES_WORTH_A_SESSION:
                return None
            for old in self._sessions.keys() - counts.keys():
                self._sessions.pop(old).close()
            if len(self._sessions) >= _MAX_SESSIONS:
                return None
            model = partial(joined, self._model, size)
            self._sessions[size] = GpuSession(model, self._device, partial(_probe, size=size))
        return self._sessions[size]


def joined(model: bytes, size: Size) -> bytes:
    """A model that takes one frame of this size, and also gives its front end's outputs."""
    graph = Graph(model)
    as_graph.add_to(graph, graph.add_input(_FRAME, (1, *size, 3)), size)
    return graph.serialized()


def differences_from_cpu(run: Run, picture: Pixels) -> list[NDArray[Any]]:
    """For each of the front end's outputs."""
    expected = model_inputs(picture)
    ours = run(list(expected), _inputs(picture))
    return [np.abs(ours[name][0].astype(np.int16) - theirs) for name, theirs in expected.items()]


def probe_picture(size: Size) -> Pixels:
    """Something for every filter: ramps, noise, dots, plain blocks, a stuck channel and black."""
    rng, (height, width) = np.random.default_rng(0), size
    blocks = rng.integers(0, 256, (12, 20, 3), np.uint8)
    blocks[::3, ::3] = 0
    picture = cast(Pixels, cv2.resize(blocks, (width, height), interpolation=cv2.INTER_NEAREST))
    picture[: height // 3] = cv2.resize(blocks, (width, height // 3))
    noisy = picture[height // 4 : height // 2, width // 2 :, :2]
    noisy ^= rng.integers(0, 64, noisy.shape, np.uint8)
    picture[5::23, 7::19] = rng.integers(0, 256, picture[5::23, 7::19].shape, np.uint8)
    return picture


def _probe(run: Run, size: Size) -> None:
    gap = max(gaps.max() for gaps in differences_from_cpu(run, probe_picture(size)))
    if gap > _ROUNDING:
        raise RuntimeError(f"a test picture came out up to {gap} levels from the CPU's")


def _inputs(picture: Pixels) -> Arrays:
    return {_FRAME: np.ascontiguousarray(picture)[None]}
