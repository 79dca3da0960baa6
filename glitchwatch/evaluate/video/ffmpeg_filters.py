"""FFmpeg's `blackdetect` and `freezedetect`, run on the frames that we judge."""

from dataclasses import dataclass
from fractions import Fraction

import av
import cv2
import numpy as np
from av.filter import Graph

from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.kinds import BLACK_SCREEN, FREEZE
from glitchwatch.evaluate.video.segment import Detection

_TIME_BASE = Fraction(1, 1_000_000)


@dataclass(frozen=True, slots=True)
class FfmpegFilter:
    filter: str
    min_s: float  # the filter's option `d`

    @property
    def name(self) -> str:
        return f"{self.filter} d={self.min_s:g}"


# Each as it comes, and then with the length at which our labels of its kind begin.
FFMPEG_FILTERS = (
    FfmpegFilter("blackdetect", 2),
    FfmpegFilter("blackdetect", 0.4),
    FfmpegFilter("freezedetect", 2),
    FfmpegFilter("freezedetect", 3),
)
_FILTERS = {
    "blackdetect": (BLACK_SCREEN, "lavfi.black_"),
    "freezedetect": (FREEZE, "lavfi.freezedetect.freeze_"),
}


class FfmpegFilters:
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
        metadata = self._graph.pull().metadata
        for name, (_, prefix) in _FILTERS.items():
            spans = self._spans[name]
            if f"{prefix}start" in metadata:
                spans.append((float(metadata[f"{prefix}start"]), None))
            if f"{prefix}end" in metadata and spans:
                spans[-1] = spans[-1][0], float(metadata[f"{prefix}end"])

    def detections(self) -> dict[str, tuple[Detection, ...]]:
        return {variant.name: self._detections_of(variant) for variant in FFMPEG_FILTERS}

    def _detections_of(self, variant: FfmpegFilter) -> tuple[Detection, ...]:
        kind, _ = _FILTERS[variant.filter]
        spans = ((a, self._now_s if b is None else b) for a, b in self._spans[variant.filter])
        return tuple(
            Detection(kind=kind, start_s=start_s, end_s=end_s)
            for start_s, end_s in spans
            if round(end_s - start_s, 4) >= variant.min_s
        )


def _graph(size: tuple[int, int]) -> Graph:
    graph = Graph()
    source = graph.add_buffer(
        width=size[0], height=size[1], format=av.VideoFormat("yuv420p"), time_base=_TIME_BASE
    )
    filters = [
        graph.add(
            name, f"d={min(variant.min_s for variant in FFMPEG_FILTERS if variant.filter == name)}"
        )
        for name in _FILTERS
    ]
    graph.link_nodes(source, *filters, graph.add("buffersink")).configure()
    return graph
