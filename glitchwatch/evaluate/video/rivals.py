"""FFmpeg's `blackdetect` and `freezedetect`, run on the frames that we judge."""

from dataclasses import dataclass
from fractions import Fraction

import av
import cv2
import numpy as np
from av.filter import Graph

from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.kinds import BLACK_SCREEN, FREEZE
from glitchwatch.evaluate.video.stretch import Alarm

_TIME_BASE = Fraction(1, 1_000_000)


@dataclass(frozen=True, slots=True)
class Rival:
    filter: str
    least_s: float  # the filter's option `d`

    @property
    def name(self) -> str:
        return f"{self.filter} d={self.least_s:g}"


# Each as it comes, and then with the length at which our labels of its kind begin.
RIVALS = (
    Rival("blackdetect", 2),
    Rival("blackdetect", 0.4),
    Rival("freezedetect", 2),
    Rival("freezedetect", 3),
)
_FILTERS = {
    "blackdetect": (BLACK_SCREEN, "lavfi.black_"),
    "freezedetect": (FREEZE, "lavfi.freezedetect.freeze_"),
}


class Rivals:
    def __init__(self) -> None:
        self._graph: Graph | None = None
        self._size = 0, 0
        self._now_s = 0.0
        self._spans: dict[str, list[tuple[float, float | None]]] = {name: [] for name in _FILTERS}

    def add(self, frame: Frame) -> None:
        if self._graph is None:
            self._size = max(2, frame.size[0] // 2 * 2), max(2, frame.size[1] // 2 * 2)
            self._graph = _graph(self._size)
        picture = frame.rgb()
        sized = picture if frame.size == self._size else cv2.resize(picture, self._size)
        planes = np.asarray(cv2.cvtColor(sized, cv2.COLOR_RGB2YUV_I420), np.uint8)
        converted = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        converted.pts, converted.time_base = frame.time_ns // 1000, _TIME_BASE
        self._now_s = frame.time_ns / NS_PER_S
        self._graph.push(converted)
        said = self._graph.pull().metadata
        for name, (_, prefix) in _FILTERS.items():
            spans = self._spans[name]
            if f"{prefix}start" in said:
                spans.append((float(said[f"{prefix}start"]), None))
            if f"{prefix}end" in said and spans:
                spans[-1] = spans[-1][0], float(said[f"{prefix}end"])

    def alarms(self) -> dict[str, tuple[Alarm, ...]]:
        return {rival.name: self._alarms_of(rival) for rival in RIVALS}

    def _alarms_of(self, rival: Rival) -> tuple[Alarm, ...]:
        kind, _ = _FILTERS[rival.filter]
        spans = ((a, self._now_s if b is None else b) for a, b in self._spans[rival.filter])
        return tuple(
            Alarm(kind=kind, start_s=start_s, end_s=end_s)
            for start_s, end_s in spans
            if round(end_s - start_s, 4) >= rival.least_s
        )


def _graph(size: tuple[int, int]) -> Graph:
    graph = Graph()
    source = graph.add_buffer(
        width=size[0], height=size[1], format=av.VideoFormat("yuv420p"), time_base=_TIME_BASE
    )
    filters = [
        graph.add(name, f"d={min(rival.least_s for rival in RIVALS if rival.filter == name)}")
        for name in _FILTERS
    ]
    graph.link_nodes(source, *filters, graph.add("buffersink")).configure()
    return graph
