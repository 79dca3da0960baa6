"""One frame takes far longer than this stream's frames usually do."""

from statistics import median

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Moment
from glitchwatch.core.kinds import HITCH
from glitchwatch.core.state import State
from glitchwatch.detectors.rule import Rule
from glitchwatch.detectors.stalls.freeze import FREEZE_NS
from glitchwatch.detectors.stalls.pace import CAUGHT_UP, LEAST_REST_NS, Pace
from glitchwatch.motion.change import Change

_TIMES_USUAL = 3.8
_TIMES_SLOW = 2.0  # an uneven stream's slow frames are part of its norm
_SLOW_SHARE = 0.95
_NORM_NS = 3 * NS_PER_S
_RUN_NS = NS_PER_S
_MIN_MOVED = 0.004
_MIN_HALTED = 0.015  # of the picture; less is one figure, which may stop by itself
_CEASELESS_NS = 3 * NS_PER_S // 2
_QUICKEST_MENU_NS = NS_PER_S // 2  # in which a player can open one and close it
_HABIT = 3  # rests
_WENT_ON, _LEAPT = 0.5, 2.5  # times the change of a usual frame
_CUT_COLOURS = 0.25


class Hitch(Rule):
    kinds = (HITCH,)
    states = frozenset({State.PLAYING, State.CUTSCENE})

    def reset(self) -> None:
        self._pace = Pace()

    def on_change(self, change: Change) -> Finding | None:
        strength = self._strength(change)
        self._pace.add(change)
        if strength < 1:
            return None
        held = change.previous.frame
        return self.finding((Moment.of(held), change.moment), strength, held, None)

    def _strength(self, change: Change) -> float:
        if not (change.watched and LEAST_REST_NS <= change.interval_ns * self.leniency < FREEZE_NS):
            return 0.0
        if change.previous.is_black or change.new_colour > _CUT_COLOURS:
            return 0.0
        if not (self._pace.has_run(_RUN_NS) and self._has_lost_time(change)):
            return 0.0
        intervals = sorted(beat.interval_ns for beat in self._pace.last(_NORM_NS)[1:])
        slow_ns = intervals[int((len(intervals) - 1) * _SLOW_SHARE)]
        limit_ns = max(LEAST_REST_NS, median(intervals) * _TIMES_USUAL, slow_ns * _TIMES_SLOW)
        return change.interval_ns * self.leniency / limit_ns

    def _has_lost_time(self, change: Change) -> bool:
        """A player who lets go of a key for a moment also stops the picture, but loses no time."""
        pace = self._pace
        if not change.repeated:  # no frame came at all
            return change.moved * self.leniency >= _MIN_MOVED and pace.caught_up(change) >= _WENT_ON
        least = _MIN_HALTED / self.leniency
        if change.small_motions or not (
            pace.has_flowed(_RUN_NS, least) and pace.was_cut_off(least)
        ):
            return False
        if pace.ended_on_overlay():
            return change.interval_ns < _QUICKEST_MENU_NS and pace.caught_up(change) >= CAUGHT_UP
        rests = pace.rests(change.moment.time_ns, LEAST_REST_NS)
        if rests >= _HABIT:
            return pace.caught_up(change) >= _LEAPT
        ceaseless = not rests and pace.has_run(_CEASELESS_NS)
        return pace.caught_up(change) >= (_WENT_ON if ceaseless else CAUGHT_UP)
