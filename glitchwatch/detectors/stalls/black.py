"""The whole picture goes black."""

from dataclasses import dataclass

import cv2

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame, Moment, is_brief
from glitchwatch.core.kinds import BLACK_SCREEN
from glitchwatch.core.state import State
from glitchwatch.detectors.rule import Rule
from glitchwatch.detectors.stalls.pace import Pace
from glitchwatch.motion.change import Change, Stillness, shares_colours
from glitchwatch.motion.view import View

_FROM_PLAY_NS = 3 * NS_PER_S // 2  # a cut between scenes is black for less
_FROM_STILL_NS = 10 * NS_PER_S  # a menu that gives way to black is usually loading
_RUN_NS = NS_PER_S
_MIN_LIT = 0.02
_FADED = 0.6  # of the brightness that the picture lately had
_PEAK_HALVES_NS = NS_PER_S
_NEW_COLOUR_IN_PLAY, _NEW_COLOUR_IN_A_STILL = 0.25, 0.02  # of the picture


@dataclass(slots=True)
class _Blackout:
    since: Moment
    black: Frame
    before: Frame | None
    patience_ns: float
    cut: Change | None = None  # if it went black at once
    from_play: bool = False
    start: Moment | None = None  # once it is reported


class BlackScreen(Rule):
    """A stream that starts black has not gone black, so it raises nothing."""

    kinds = (BLACK_SCREEN,)
    states = frozenset({State.PLAYING})

    def reset(self) -> None:
        self._pace = Pace()
        self._peak = 0.0
        self._blackout: _Blackout | None = None

    def on_change(self, change: Change) -> Finding | None:
        found = None
        if not change.view.is_black:
            blackout, self._blackout = self._blackout, None
            if blackout and (blackout.start or _came_back(blackout, change)):
                found = self._finding(blackout, change.last, ongoing=False)
            self._peak *= 0.5 ** (change.interval_ns / _PEAK_HALVES_NS)
            self._peak = max(self._peak, _brightness(change.view))
        elif self._blackout:
            found = self._check(change.moment)
        elif not change.previous.is_black:
            self._blackout = self._begin(change)
        self._pace.add(change)
        return found

    def on_stillness(self, still: Stillness) -> Finding | None:
        if self._blackout is None and still.view.is_black and still.was_lit:
            # It went black while loading, in an outage or with a change of size.
            self._blackout = _Blackout(still.now, still.view.frame, None, self._loading_limit_ns)
        return self._check(still.now)

    @property
    def _loading_limit_ns(self) -> float:
        return self.profile.loading_limit_s * NS_PER_S

    def _begin(self, change: Change) -> _Blackout:
        before = change.previous
        outset = change.moment, change.view.frame, before.frame
        abrupt = before.lit >= _MIN_LIT and _brightness(before) >= _FADED * self._peak
        if not abrupt:
            return _Blackout(*outset, self._loading_limit_ns)
        playing = self._pace.has_run(_RUN_NS) and change.interval_ns < _RUN_NS
        patience_ns = (_FROM_PLAY_NS if playing else _FROM_STILL_NS) / self.leniency
        return _Blackout(*outset, patience_ns, change, playing)

    def _check(self, now: Moment) -> Finding | None:
        blackout = self._blackout
        if blackout is None or now.time_ns - blackout.since.time_ns < blackout.patience_ns:
            return None
        # The start of a fade to endless black has long left the ring.
        blackout.start = blackout.start or (blackout.since if blackout.cut else now)
        return self._finding(blackout, now, ongoing=True)

    def _finding(self, blackout: _Blackout, end: Moment, ongoing: bool) -> Finding:
        strength = 2 + (end.time_ns - blackout.since.time_ns) / _FROM_PLAY_NS
        frames = blackout.black, blackout.before
        return self.finding(
            (blackout.start or blackout.since, end), strength, *frames, ongoing=ongoing
        )


def _came_back(blackout: _Blackout, change: Change) -> bool:
    """The same scene returns at once, so the black was no transition."""
    if blackout.cut is None:
        return False
    before = blackout.cut.previous
    dimmer, brighter = sorted((_brightness(before), _brightness(change.view)))
    most_new = _NEW_COLOUR_IN_PLAY if blackout.from_play else _NEW_COLOUR_IN_A_STILL
    return (
        not is_brief(blackout.cut.moment, change.moment)
        and dimmer >= _FADED * brighter
        and shares_colours(before, change.view, most_new)
    )


def _brightness(view: View) -> float:
    return cv2.mean(view.grey)[0]
