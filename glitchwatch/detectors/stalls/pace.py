"""How often, and how much, the picture has lately been changing."""

from collections import deque
from statistics import median
from typing import NamedTuple

from glitchwatch.core.frame import NS_PER_S
from glitchwatch.motion.change import Change

LEAST_REST_NS = 12 * NS_PER_S // 100
CAUGHT_UP = 1.3

_HABIT_NS = 60 * NS_PER_S
_RESTS_HELD = 200
_SLOWEST = 0.1  # thumbnail pixels a frame; the estimate of less is noise
_HELD_NS = 4 * NS_PER_S
_MAX_HELD = 600
_LATELY_NS = 7 * NS_PER_S // 10
_FEWEST_PER_S = 3.5  # anything slower is a blinking cursor or a slide show
_LONGEST_REST_NS = 7 * NS_PER_S // 10
_MOSTLY = 0.7
_SLOWED = 0.3  # of the usual amount of change, or the usual speed
_MIN_SPEED = 0.5  # thumbnail pixels a frame, from which speed says anything
_BURST = 3.0
_MIN_OVERLAY = 0.008  # of the picture


class Beat(NamedTuple):
    time_ns: int
    interval_ns: int
    moved: float
    amount: float
    speed: float
    sudden_area: float
    fading: bool


class Pace:
    def __init__(self) -> None:
        self._beats: deque[Beat] = deque(maxlen=_MAX_HELD)
        self._rests: deque[tuple[int, int]] = deque(maxlen=_RESTS_HELD)  # each end and length

    def add(self, change: Change) -> None:
        time_ns = change.moment.time_ns
        if self._is_rest(change):
            self._rests.append((time_ns, change.interval_ns))
        if change.interval_ns > _LONGEST_REST_NS:
            self._beats.clear()
        sizes = change.moved, change.amount, change.comparison.speed, change.sudden_area
        self._beats.append(Beat(time_ns, change.interval_ns, *sizes, change.fading))
        while time_ns - self._beats[0].time_ns > _HELD_NS:
            self._beats.popleft()

    def rests(self, now_ns: int, least_ns: int) -> int:
        """How often lately the picture has stood for this long, and gone on with no time lost."""
        recent = (length for end_ns, length in self._rests if now_ns - end_ns < _HABIT_NS)
        return sum(length_ns >= least_ns for length_ns in recent)

    def caught_up(self, change: Change) -> float:
        """How many times the change of a usual frame this one is, in levels or in motion."""
        beats = list(self._beats)[-5:]
        amount, speed = median(b.amount for b in beats), median(b.speed for b in beats)
        return max(change.amount / amount, change.comparison.speed / max(speed, _SLOWEST) / 2)

    def _is_rest(self, change: Change) -> bool:
        if change.interval_ns < LEAST_REST_NS or len(self._beats) < 2 or not change.repeated:
            return False
        return self.caught_up(change) < CAUGHT_UP

    def last(self, span_ns: int = _LATELY_NS) -> list[Beat]:
        return [beat for beat in self._beats if self._beats[-1].time_ns - beat.time_ns <= span_ns]

    def has_run(self, span_ns: int) -> bool:
        """Whether the picture kept changing for this long before its last change."""
        if not self._beats or self._beats[-1].time_ns - self._beats[0].time_ns < span_ns:
            return False
        return len(self.last(span_ns)) >= _FEWEST_PER_S * span_ns / NS_PER_S

    def has_flowed(self, span_ns: int, least_moved: float) -> bool:
        """Whether this much of the picture was moving for most of that time."""
        flowing = (beat for beat in self.last(span_ns) if beat.moved >= least_moved)
        return sum(min(beat.interval_ns, span_ns // 4) for beat in flowing) >= _MOSTLY * span_ns

    def was_cut_off(self, least_moved: float, within: int = 1) -> bool:
        """Whether motion was in full flow in the last changes, with no fade."""
        beats = self.last()
        earlier = beats[:-1]
        if not earlier or median(beat.moved for beat in beats) < least_moved:
            return False
        # One jump, such as a camera's to the next unit, does not take up motion that had ended.
        slowed = any(_is_slow(final, earlier) for final in (beats[-within:], earlier[-2:]))
        fading = all(beat.fading for beat in beats[-3:])
        return not (slowed or fading)

    def ended_on_overlay(self) -> bool:
        """A menu, a caption or another screen came with one of the last two changes."""
        beats = self.last()
        if not (earlier := beats[:-2]):
            return True
        usual_amount = sorted(beat.amount for beat in earlier)[len(earlier) * 3 // 4]
        usual_sudden = sorted(beat.sudden_area for beat in earlier)[len(earlier) * 9 // 10]
        return any(
            beat.sudden_area >= _MIN_OVERLAY
            and (beat.sudden_area > _BURST * usual_sudden or beat.amount > _BURST * usual_amount)
            for beat in beats[-2:]
        )


def _is_slow(final: list[Beat], usual: list[Beat]) -> bool:
    if max(beat.amount for beat in final) < _SLOWED * median(beat.amount for beat in usual):
        return True
    # On a detailed picture, a slow scroll changes nearly as many levels as a fast one.
    speed = median(beat.speed for beat in usual)
    return speed >= _MIN_SPEED and max(beat.speed for beat in final) < _SLOWED * speed
