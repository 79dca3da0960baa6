"""The picture stops while its source is alive."""

from dataclasses import replace

from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.incident import Moment
from glitchwatch.core.kinds import FREEZE
from glitchwatch.core.sighting import Sighting
from glitchwatch.core.state import State
from glitchwatch.detectors.stalls.pace import Pace
from glitchwatch.detectors.temporal import Stay, TemporalDetector
from glitchwatch.motion.change import Change
from glitchwatch.motion.flow import Motion
from glitchwatch.profiles.profile import Profile

# A freeze of 3 s is last seen one frame short of that.
FREEZE_NS = 29 * NS_PER_S // 10

_RUN_NS = 3 * NS_PER_S // 2  # longer than a menu's slide or a nudge of a map
_LEAST_MOVED = 0.002
_UNEVEN = 2  # changes: a game that steps unevenly may stop on a frame in which little moved
_ALIVE = 2  # stirs: a pause's small caption blinks, or an idle figure breathes
# Where the picture often stops dead and goes on, a player is thinking.
_HABIT, _REST_NS, _AGAINST_HABIT_NS = 2, NS_PER_S, 20 * NS_PER_S


class Freeze(TemporalDetector):
    kind = FREEZE
    states = frozenset({State.PLAYING, State.CUTSCENE})

    def __init__(self, profile: Profile, motion: Motion, state: State) -> None:
        super().__init__(profile, motion, state)
        self._pace = Pace()
        self._before: Frame | None = None
        self._open: Sighting | None = None

    def see(self, change: Change) -> Sighting | None:
        self._pace.add(change)
        self._before = change.previous.frame
        ended, self._open = self._open, None
        end = Moment(change.moment.time_ns, change.last.sequence)
        return ended and replace(ended, end=end, ongoing=False)

    def wait(self, stay: Stay) -> Sighting | None:
        strength = (stay.now.time_ns - stay.since_ns) * self.ease / FREEZE_NS
        if strength < 1 or stay.view.is_black:
            return None
        if self._open:
            start = self._open.start
        elif self._stopped_abruptly(stay):
            start = Moment(stay.since_ns, stay.view.frame.sequence)
        elif self._has_hung(stay):
            start = Moment(stay.now.time_ns - stay.stalled_ns, stay.now.sequence)
        else:
            return None
        frames = stay.view.frame, self._before
        self._open = self.sighting((start, stay.now), strength, *frames, ongoing=True)
        return self._open

    def _stopped_abruptly(self, stay: Stay) -> bool:
        if self.state is State.CUTSCENE:  # a director may hold a picture
            return False
        if stay.stirs >= _ALIVE or self._pace.ended_on_overlay():
            return False
        is_habit = self._pace.rests(stay.since_ns, _REST_NS) >= _HABIT
        if is_habit and (stay.now.time_ns - stay.since_ns) * self.ease < _AGAINST_HABIT_NS:
            return False
        least = _LEAST_MOVED / self.ease
        return self._pace.has_run(_RUN_NS) and self._pace.was_cut_off(least, _UNEVEN)

    def _has_hung(self, stay: Stay) -> bool:
        """An engine that was drawing has stopped, and not on a loading screen that it just drew."""
        if stay.stalled_ns * self.ease < FREEZE_NS:
            return False
        if stay.now.time_ns - stay.stalled_ns - stay.since_ns >= _RUN_NS:
            return True  # it had gone on drawing a still picture
        return self._pace.has_run(_RUN_NS) and not self._pace.ended_on_overlay()


class EndlessLoading(TemporalDetector):
    """A loading screen may be still or black, but not for ever, however its spinner turns."""

    kind = FREEZE
    states = frozenset({State.LOADING})

    def __init__(self, profile: Profile, motion: Motion, state: State) -> None:
        super().__init__(profile, motion, state)
        self._since_ns: int | None = None
        self._open: Sighting | None = None

    def see(self, change: Change) -> Sighting | None:
        return self._check(change.moment, change.view.frame)

    def wait(self, stay: Stay) -> Sighting | None:
        return self._check(stay.now, stay.view.frame)

    def _check(self, now: Moment, frame: Frame) -> Sighting | None:
        if self._since_ns is None:
            self._since_ns = now.time_ns
        if self._open:
            self._open = replace(self._open, end=now)
        elif now.time_ns - self._since_ns >= self.profile.loading_limit_s * NS_PER_S:
            # It starts at the limit, since the start of loading has long left the ring.
            self._open = self.sighting((now, now), 2.0, frame, None, ongoing=True)
        return self._open
