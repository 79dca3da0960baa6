"""The picture stops while its source is alive."""

from dataclasses import replace

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame, Moment
from glitchwatch.core.kinds import FREEZE
from glitchwatch.core.state import State
from glitchwatch.detectors.rule import Rule
from glitchwatch.detectors.stalls.pace import Pace
from glitchwatch.motion.change import Change, Stillness

# A freeze of 3 s is last seen one frame short of that.
FREEZE_NS = 29 * NS_PER_S // 10

_RUN_NS = 3 * NS_PER_S // 2  # longer than a menu's slide or a nudge of a map
_MIN_MOVED = 0.002
_UNEVEN = 2  # changes: a game that steps unevenly may stop on a frame in which little moved
_ALIVE = 2  # small_motions: a pause's small caption blinks, or an idle figure breathes
# Where the picture often stops dead and goes on, a player is thinking.
_HABIT, _REST_NS, _AGAINST_HABIT_NS = 2, NS_PER_S, 20 * NS_PER_S


class Freeze(Rule):
    kinds = (FREEZE,)
    states = frozenset({State.PLAYING, State.CUTSCENE})

    def reset(self) -> None:
        self._pace = Pace()
        self._before: Frame | None = None
        self._open: Finding | None = None

    def on_change(self, change: Change) -> Finding | None:
        self._pace.add(change)
        self._before = change.previous.frame
        ended, self._open = self._open, None
        end = Moment(change.moment.time_ns, change.last.sequence)
        return ended and replace(ended, end=end, ongoing=False)

    def on_stillness(self, still: Stillness) -> Finding | None:
        strength = (still.now.time_ns - still.since_ns) * self.leniency / FREEZE_NS
        if strength < 1 or still.view.is_black:
            return None
        if self._open:
            start = self._open.start
        elif self._stopped_abruptly(still):
            start = Moment(still.since_ns, still.view.frame.sequence)
        elif self._has_hung(still):
            start = Moment(still.now.time_ns - still.stalled_ns, still.now.sequence)
        else:
            return None
        frames = still.view.frame, self._before
        self._open = self.finding((start, still.now), strength, *frames, ongoing=True)
        return self._open

    def _stopped_abruptly(self, still: Stillness) -> bool:
        if self.state is State.CUTSCENE:  # a director may hold a picture
            return False
        if still.small_motions >= _ALIVE or self._pace.ended_on_overlay():
            return False
        is_habit = self._pace.rests(still.since_ns, _REST_NS) >= _HABIT
        if is_habit and (still.now.time_ns - still.since_ns) * self.leniency < _AGAINST_HABIT_NS:
            return False
        least = _MIN_MOVED / self.leniency
        return self._pace.has_run(_RUN_NS) and self._pace.was_cut_off(least, _UNEVEN)

    def _has_hung(self, still: Stillness) -> bool:
        """An engine that was drawing has stopped, and not on a loading screen that it just drew."""
        if still.stalled_ns * self.leniency < FREEZE_NS:
            return False
        if still.now.time_ns - still.stalled_ns - still.since_ns >= _RUN_NS:
            return True  # it had gone on drawing a still picture
        return self._pace.has_run(_RUN_NS) and not self._pace.ended_on_overlay()


class EndlessLoading(Rule):
    """A loading screen may be still or black, but not for ever, however its spinner turns."""

    kinds = (FREEZE,)
    states = frozenset({State.LOADING})

    def reset(self) -> None:
        self._since_ns: int | None = None
        self._open: Finding | None = None

    def on_change(self, change: Change) -> Finding | None:
        return self._check(change.moment, change.view.frame)

    def on_stillness(self, still: Stillness) -> Finding | None:
        return self._check(still.now, still.view.frame)

    def _check(self, now: Moment, frame: Frame) -> Finding | None:
        if self._since_ns is None:
            self._since_ns = now.time_ns
        if self._open:
            self._open = replace(self._open, end=now)
        elif now.time_ns - self._since_ns >= self.profile.loading_limit_s * NS_PER_S:
            # It starts at the limit, since the start of loading has long left the ring.
            self._open = self.finding((now, now), 2.0, frame, None, ongoing=True)
        return self._open
