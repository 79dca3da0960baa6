"""Cuts an incident's time line out of the histories."""

import json
import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from glitchwatch.clips.encoder import NS_PER_MS
from glitchwatch.core.frame import NS_PER_S
from glitchwatch.core.incident import Incident, Marker
from glitchwatch.core.kinds import CRASH
from glitchwatch.runs.timeline.context_history import MAX_LENGTH, ContextHistory, as_short_json
from glitchwatch.runs.timeline.frame_history import ClockMap, FrameHistory, frame_lengths
from glitchwatch.runs.timeline.input_history import InputHistory, Press
from glitchwatch.runs.timeline.log_history import LogHistory
from glitchwatch.store.record import seconds
from glitchwatch.store.timeline import Event, Input, LogLine, Timeline

MAX_LOG_LINES = 300
MAX_MARKERS = 100
MAX_INPUTS = 500

_LEAD_UP_LINES = 10  # from before the clip, as a quiet game may have named its level long ago
_LOG_AFTER_NS = NS_PER_S // 2  # a line is read a little after it was written

_T = TypeVar("_T")


class TimelineBuilder:
    """For one stream. The receiver's thread adds to `frames` and `context`."""

    def __init__(self, log: LogHistory, inputs: InputHistory | None) -> None:
        self.frames, self.context = FrameHistory(), ContextHistory()
        self._log, self._inputs = log, inputs

    def build(
        self, incident: Incident, from_ns: int, to_ns: int, markers: Sequence[Marker]
    ) -> Timeline | None:
        """None unless the stream is live. Credentials are still in it."""
        if not (arrivals := self.frames.between(from_ns, to_ns)):
            return None
        clocks, start_ns = ClockMap(arrivals), incident.start.time_ns

        def at_s(time_ns: int) -> float:
            return seconds(time_ns - start_ns)

        # What a game says after its last frame tells most about a crash.
        after_ns = math.inf if incident.kind == CRASH else 0
        last_line_ns = clocks.clock_ns(to_ns) + _LOG_AFTER_NS + after_ns
        lines, lost = self._log.between(clocks.clock_ns(from_ns), last_line_ns, _LEAD_UP_LINES)
        start_clock_ns = clocks.clock_ns(start_ns)
        kept = _nearest(lines, MAX_LOG_LINES, lambda line: line.clock_ns - start_clock_ns)
        marked = [marker for marker in markers if from_ns <= marker.time_ns <= to_ns + after_ns]
        marked.sort(key=lambda marker: marker.time_ns)
        changes = sorted(self.context.between(from_ns, to_ns), key=lambda change: change[0])
        return Timeline(
            from_s=at_s(from_ns),
            to_s=at_s(to_ns),
            frames=[
                (at_s(time_ns), round(length_ns / NS_PER_MS, 1))
                for time_ns, length_ns in frame_lengths(arrivals, to_ns)
            ],
            log=[
                LogLine(at_s=at_s(clocks.time_ns(clock_ns)), source=source, text=text)
                for clock_ns, source, text in kept
            ],
            log_left_out=lost + len(lines) - len(kept),
            context=[Event(at_s=at_s(t), name=key, value=value) for t, key, value in changes],
            markers=[
                _marker(marker, at_s(marker.time_ns))
                for marker in _nearest(marked, MAX_MARKERS, lambda m: m.time_ns - start_ns)
            ],
            inputs=[
                Input(
                    at_s=at_s(clocks.time_ns(press.from_ns)),
                    until_s=at_s(clocks.time_ns(press.to_ns or press.from_ns)),
                    device=press.device,
                    name=press.name,
                )
                for press in self._presses(*map(clocks.clock_ns, (from_ns, start_ns, to_ns)))
            ],
        )

    def _presses(self, from_ns: int, start_ns: int, to_ns: int) -> list[Press]:
        presses = self._inputs.between(from_ns, to_ns) if self._inputs else []
        return _nearest(presses, MAX_INPUTS, lambda press: press.from_ns - start_ns)


def _marker(marker: Marker, at_s: float) -> Event:
    name = marker.name if len(marker.name) <= MAX_LENGTH else json.loads(as_short_json(marker.name))
    return Event(at_s=at_s, name=name, value=json.loads(as_short_json(dict(marker.data))))


def _nearest(items: Sequence[_T], most: int, offset_ns: Callable[[_T], int]) -> list[_T]:
    """Of items in order of time: half from before the incident's start, if there are so many."""
    before = sum(offset_ns(item) <= 0 for item in items)
    first = max(0, min(before - most // 2, len(items) - most))
    return list(items[first : first + most])
