"""A time line in words, for report.md and for tickets. It is fit for sharing."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median

from glitchwatch.core.text import printable
from glitchwatch.store.scrubber import Scrubber
from glitchwatch.store.timeline import Event, Timeline

_MAX_CHANGES = 6  # a key with more, such as the camera, would bury the rest
_MAX_LINE_LENGTH = 300
_START = "the incident starts"

_Line = tuple[float, str]


def frame_times(timeline: Timeline) -> str:
    """Empty if it has none."""
    if not timeline.frames:
        return ""
    at_s, longest_ms = max(timeline.frames, key=lambda frame: frame[1])
    usual_ms = median(length_ms for _, length_ms in timeline.frames)
    return f"median {usual_ms:,.1f} ms; longest {longest_ms:,.1f} ms, at {at_s:+.2f} s"


def log_text(timeline: Timeline, max_length: int) -> str:
    """The lines nearest to the incident's start that fit."""
    scrubber = Scrubber()
    has_several = len({line.source for line in timeline.log}) > 1
    lines = [
        (line.at_s, f"[{line.source}] " * bool(has_several and line.source) + line.text)
        for line in timeline.log
    ]
    return _listing(lines, max_length, scrubber, timeline.log_left_out)


def events_text(timeline: Timeline, max_length: int) -> str:
    scrubber = Scrubber()
    return _listing(list(_events(timeline, scrubber)), max_length, scrubber)


def _events(timeline: Timeline, scrubber: Scrubber) -> Iterator[_Line]:
    for marker in timeline.markers:
        data = f" {_value(scrubber.json(marker.value))}" if marker.value else ""
        yield marker.at_s, f"marker {marker.name}{data}"
    for press in timeline.inputs:
        length_s = press.until_s - press.at_s
        yield press.at_s, f"{press.device} {press.name}" + f", {length_s:.2f} s" * (length_s > 0)
    changes = [change for change in timeline.context if change.at_s > timeline.from_s]
    counts = Counter(change.name for change in changes)
    for change in changes:
        if counts[change.name] <= _MAX_CHANGES:
            yield change.at_s, f"context {change.name} = {_value(shared_value(change, scrubber))}"


def shared_value(change: Event, scrubber: Scrubber) -> object:
    """Only its key may show that a value is a credential."""
    (value,) = scrubber.json({change.name: change.value}).values()
    return value


def _value(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _listing(lines: Sequence[_Line], max_length: int, scrubber: Scrubber, left_out: int = 0) -> str:
    if not lines:
        return ""
    longest, kept = min(_MAX_LINE_LENGTH, max_length // 2), []
    for place in sorted(range(len(lines)), key=lambda n: (abs(lines[n][0]), -n)):
        at_s, text = lines[place]
        text = printable(scrubber.text(text).expandtabs(4))
        text = f"{at_s:+7.2f} s  {text[:longest]}{'...' * (len(text) > longest)}"
        if (max_length := max_length - len(text) - 1) < 0:
            break
        kept.append((at_s, place, text))
    left_out += len(lines) - len(kept)
    kept.append((0.0, len(lines), f"{'':11}--- {_START} ---"))
    rest = [f"({left_out:,} more left out)"] if left_out else []
    return "\n".join([*(text for *_, text in sorted(kept)), *rest])
