"""When a live stream's recent frames were shown, by its own clock and by this machine's."""

import time
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from glitchwatch.core.frame import NS_PER_S, Frame

_MAX_FRAMES = 16_384  # the longest clip at 150 frames a second
_MAX_DELAY_NS = NS_PER_S  # beyond it, a sender's clock is taken to run fast
_FRAMES_BEHIND = 3  # a hook reads a frame back while later ones are drawn, so also after a stall


class Arrival(NamedTuple):
    time_ns: int  # the stream's
    sequence: int
    clock_ns: int  # by this machine's monotonic clock


class FrameHistory:
    """The receiver's thread adds. Any may read."""

    def __init__(self) -> None:
        self._arrivals: deque[Arrival] = deque(maxlen=_MAX_FRAMES)

    def add(self, frame: Frame) -> None:
        self._arrivals.append(Arrival(frame.time_ns, frame.sequence, time.monotonic_ns()))

    def between(self, from_ns: int, to_ns: int) -> list[Arrival]:
        """From the frame on show at the start, to the first after the end."""
        arrivals = list(self._arrivals.copy())
        first, last = (bisect_right(arrivals, t, key=lambda a: a.time_ns) for t in (from_ns, to_ns))
        return arrivals[max(0, first - 1) : last + 1]


def frame_lengths(arrivals: Sequence[Arrival], to_ns: int) -> list[tuple[int, float]]:
    """When each frame was shown, and for how long. Frames that were dropped share their time."""
    lengths = [
        (one.time_ns, (later.time_ns - one.time_ns) / max(1, later.sequence - one.sequence))
        for one, later in pairwise(arrivals)
    ]
    last_ns = arrivals[-1].time_ns
    if to_ns - last_ns > max((length_ns for _, length_ns in lengths[-1:]), default=0):
        lengths.append((last_ns, to_ns - last_ns))  # it was still on show at the end
    return lengths


class ClockMap:
    """Converts between a stream's time and this machine's clock, near some of its frames."""

    def __init__(self, arrivals: Sequence[Arrival]) -> None:
        self._times_ns = times = [arrival.time_ns for arrival in arrivals]
        self._clocks_ns = clocks = [arrival.clock_ns for arrival in arrivals]
        for n in reversed(range(len(clocks) - 1)):
            # A frame that was held up on its way is given away by the next one coming too soon.
            due_ns = clocks[n + 1] - (times[n + 1] - times[n])
            readback_ns = times[min(n + _FRAMES_BEHIND, len(times) - 1)] - times[n]
            clocks[n] = max(clocks[n] - readback_ns - _MAX_DELAY_NS, min(clocks[n], due_ns))

    def clock_ns(self, time_ns: int) -> int:
        return _convert(time_ns, self._times_ns, self._clocks_ns)

    def time_ns(self, clock_ns: int) -> int:
        return _convert(clock_ns, self._clocks_ns, self._times_ns)


def _convert(value: int, ours: Sequence[int], theirs: Sequence[int]) -> int:
    after = bisect_right(ours, value)
    nearest = max(0, after - 1)
    converted = theirs[nearest] + value - ours[nearest]
    return min(converted, theirs[after]) if after < len(ours) else converted
