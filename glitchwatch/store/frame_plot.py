"""frame-times.png: a clip's frame times, for report.md and for tickets."""

import math

import cv2
import numpy as np

from glitchwatch.core.frame import Pixels
from glitchwatch.store.record import IncidentRecord
from glitchwatch.store.timeline import Timeline

_WIDTH, _HEIGHT = 800, 200
_LEFT, _TOP, _RIGHT, _BOTTOM = 76, 30, 780, 172
_BAR, _INCIDENT, _GRID, _TEXT = (
    (209, 120, 60),
    (205, 220, 255),
    (225, 225, 225),
    (70, 70, 70),
)  # BGR
_MAX_TICKS = 12


def plot(timeline: Timeline, record: IncidentRecord) -> bytes:
    """Each frame is a bar as wide as it was on show. It has no text but our own."""
    canvas: Pixels = np.full((_HEIGHT, _WIDTH, 3), 255, np.uint8)
    top_ms = _round_up(max(length_ms for _, length_ms in timeline.frames))
    span_s = max(timeline.to_s - timeline.from_s, 0.001)

    def x_of(at_s: float) -> int:
        return round(_LEFT + (_RIGHT - _LEFT) * min(max((at_s - timeline.from_s) / span_s, 0), 1))

    def y_of(length_ms: float) -> int:
        return round(_BOTTOM - (_BOTTOM - _TOP) * length_ms / top_ms)

    end = max(x_of(record.end_s - record.start_s), x_of(0) + 2)
    cv2.rectangle(canvas, (x_of(0), _TOP - 6), (end, _BOTTOM), _INCIDENT, cv2.FILLED)
    for length_ms in (0, top_ms / 2, top_ms):
        cv2.line(canvas, (_LEFT, y_of(length_ms)), (_RIGHT, y_of(length_ms)), _GRID)
        _write(canvas, f"{length_ms:g} ms", 6, y_of(length_ms) + 4)
    ends_s = [*(at_s for at_s, _ in timeline.frames[1:]), timeline.to_s]
    for (at_s, length_ms), end_s in zip(timeline.frames, ends_s, strict=True):
        cv2.rectangle(canvas, (x_of(at_s), y_of(length_ms)), (x_of(end_s), _BOTTOM), _BAR, -1)
    step_s = math.ceil(span_s / _MAX_TICKS)
    for tick in range(math.ceil(timeline.from_s / step_s), math.floor(timeline.to_s / step_s) + 1):
        x = x_of(tick * step_s)
        cv2.line(canvas, (x, _BOTTOM), (x, _BOTTOM + 4), _TEXT)
        _write(canvas, f"{tick * step_s:+} s" if tick else "0 s", x - 14, _BOTTOM + 19)
    _write(canvas, "Time between frames. The incident is shaded, and starts at 0 s.", _LEFT, 16)
    return cv2.imencode(".png", canvas, [cv2.IMWRITE_PNG_COMPRESSION, 3])[1].tobytes()


def _round_up(length_ms: float) -> float:
    """With room above the longest bar."""
    wanted_ms = max(1.0, length_ms * 1.1)
    unit_ms: float = 10 ** math.floor(math.log10(wanted_ms))
    return next(step * unit_ms for step in (1, 2, 4, 6, 10, 20) if step * unit_ms >= wanted_ms)


def _write(canvas: Pixels, text: str, x: int, y: int) -> None:
    cv2.putText(canvas, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.42, _TEXT, 1, cv2.LINE_AA)
