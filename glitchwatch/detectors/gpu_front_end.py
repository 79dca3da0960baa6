"""Runs a model's front end on its GPU, so that only the frame's bytes are uploaded.

Front end and model are joined into one graph, so nothing leaves the card between them. A GPU plans
its kernels for fixed shapes, so each size of frame has a session of its own.
"""

from collections import Counter, deque
from collections.abc import Callable
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels
from glitchwatch.detectors import runtime
from glitchwatch.detectors.graph import Graph
from glitchwatch.detectors.residual2 import as_graph, model_inputs
from glitchwatch.detectors.residual2.as_graph import Size
from glitchwatch.detectors.runtime import Device, Session

FRONT_END = "residual-2"

_FRAME = "glitchwatch/frame"
_MOST_SESSIONS = 4
_RECENT_FRAMES = 100
_FRAMES_WORTH_A_SESSION = 8  # of the recent ones: in a folder of screenshots, all sizes may differ
_ROUNDING = 1  # the most by which a probe's inputs may differ from the CPU's


class GpuFrontEnd:
    def __init__(self, model: bytes, device: Device, give_up: Callable[[str], None]) -> None:
        """`give_up` is told the reason, if ever the front end goes back to the CPU for good."""
        self._model, self._device, self._give_up = model, device, give_up
        self._sessions: dict[Size, Session] = {}
        self._recent: deque[Size] = deque(maxlen=_RECENT_FRAMES)
        self._failed = False

    def run(self, outputs: list[str], picture: Pixels) -> list[NDArray[Any]] | None:
        """The model's outputs for a batch of one, or None if the CPU's front end must serve."""
        size = picture.shape[0], picture.shape[1]
        if self._failed or not as_graph.suits(size):
            return None
        self._recent.append(size)
        try:
            session = self._session_for(size)
            return None if session is None else _run(session, outputs, picture)
        except Exception as error:  # noqa: BLE001 - ONNX Runtime's errors share no base class
            self._failed, self._sessions = True, {}
            self._give_up(
                f"The front end runs on the CPU, which costs more: on {self._device} at "
                f"{size[1]}x{size[0]}, {runtime.cause_of(error)}. A newer driver may help."
            )
            return None

    def _session_for(self, size: Size) -> Session | None:
        if size not in self._sessions:
            counts = Counter(self._recent)
            if self._sessions and counts[size] < _FRAMES_WORTH_A_SESSION:
                return None
            self._sessions = {old: kept for old, kept in self._sessions.items() if counts[old]}
            if len(self._sessions) >= _MOST_SESSIONS:
                return None
            session = runtime.open_session(joined(self._model, size), self._device)
            _probe(session, size)
            self._sessions[size] = session
        return self._sessions[size]


def joined(model: bytes, size: Size) -> bytes:
    """A model that takes one frame of this size, and also gives its front end's outputs."""
    graph = Graph(model)
    as_graph.add_to(graph, graph.add_input(_FRAME, (1, *size, 3)), size)
    return graph.serialized()


def gaps_from_cpu(session: Session, picture: Pixels) -> list[NDArray[Any]]:
    """For each of the front end's outputs."""
    expected = model_inputs(picture)
    pairs = zip(_run(session, list(expected), picture), expected.values(), strict=True)
    return [np.abs(ours[0].astype(np.int16) - theirs) for ours, theirs in pairs]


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


def _probe(session: Session, size: Size) -> None:
    gap = max(gaps.max() for gaps in gaps_from_cpu(session, probe_picture(size)))
    if gap > _ROUNDING:
        raise RuntimeError(f"a test picture came out up to {gap} levels from the CPU's")


def _run(session: Session, outputs: list[str], picture: Pixels) -> list[NDArray[Any]]:
    return list(session.run(outputs, {_FRAME: np.ascontiguousarray(picture)[None]}))
