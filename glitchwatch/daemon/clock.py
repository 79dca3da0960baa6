"""Turns a sender's timestamps into its stream's time, whatever its clock does."""

import time
from collections.abc import Callable

from glitchwatch.core.frame import NS_PER_S

_RESET_NS = NS_PER_S
# A sender that had really waited so long would have sent heartbeats, or been given up for dead.
JUMP_NS = 10 * NS_PER_S
# No game draws 10,000 frames a second, but one that stamps them in microseconds seems to.
_STOPPED_FRAMES, _STOPPED_NS = 100, NS_PER_S // 100


class StreamClock:
    """Starts at the first frame. After a jump back or ahead, it continues from where it was."""

    def __init__(self, on_jump: Callable[[], None]) -> None:
        self._on_jump = on_jump
        self._zero_ns: int | None = None  # the sender's time at the stream's zero
        self._frame_ns = self._latest_ns = 0
        # The furthest that the stream has been ahead of our own clock. Messages that were held up
        # on the way stay behind that, so catching up with them is not a jump.
        self._lead_ns = 0

    def frame_ns(self, sender_ns: int) -> int:
        """Never decreases."""
        if self._zero_ns is None:
            self._zero_ns, self._lead_ns = sender_ns, -time.monotonic_ns()
        elif sender_ns - self._zero_ns < self._frame_ns - _RESET_NS:
            # Clamping would stop time, and so sampling, until the sender's clock had caught up.
            self._zero_ns = sender_ns - self._latest_ns
        self._frame_ns = self._latest_ns = max(self._frame_ns, self.heartbeat_ns(sender_ns))
        return self._frame_ns

    def heartbeat_ns(self, sender_ns: int) -> int:
        if self._zero_ns is None:
            return 0
        if self._jumps_ahead(sender_ns - self._zero_ns):
            self._zero_ns = sender_ns - self._latest_ns
            self._on_jump()
        self._latest_ns = max(self._frame_ns, sender_ns - self._zero_ns)
        self._lead_ns = max(self._lead_ns, self._latest_ns - time.monotonic_ns())
        return self._latest_ns

    def marker_ns(self, sender_ns: int) -> int:
        """Only after the first frame. A marker may be early or late, so it moves nothing."""
        assert self._zero_ns is not None
        time_ns = sender_ns - self._zero_ns
        return self._latest_ns if self._jumps_ahead(time_ns) else time_ns

    def _jumps_ahead(self, time_ns: int) -> bool:
        return time_ns - time.monotonic_ns() > self._lead_ns + JUMP_NS


class StoppedClockCheck:
    """Frames are sampled by their times, so few are examined while a clock stands still."""

    def __init__(self) -> None:
        self._last_ns = self._passed_ns = self._frames = 0

    def begins(self, sender_ns: int) -> bool:
        """Takes each frame's time. True once each time that the clock stops."""
        self._passed_ns += max(0, sender_ns - self._last_ns)
        self._last_ns = sender_ns
        self._frames += 1
        if self._passed_ns >= _STOPPED_NS:
            self._passed_ns = self._frames = 0
        return self._frames == _STOPPED_FRAMES
