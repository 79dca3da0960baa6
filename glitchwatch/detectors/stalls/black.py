"""The whole picture goes black."""

from dataclasses import dataclass

import cv2

from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.incident import Moment, is_brief
from glitchwatch.core.kinds import BLACK_SCREEN
from glitchwatch.core.sighting import Sighting
from glitchwatch.core.state import State
from glitchwatch.detectors.stalls.pace import Pace
from glitchwatch.detectors.temporal import Stay, TemporalDetector
from glitchwatch.motion.change import Change, shares_colours
from glitchwatch.motion.flow import Motion
from glitchwatch.motion.view import View
from glitchwatch.profiles.profile import Profile

_FROM_PLAY_NS = 3 * NS_PER_S // 2  # a cut between scenes is black for less
_FROM_STILL_NS = 10 * NS_PER_S  # a menu that gives way to black is usually loading
_RUN_NS = NS_PER_S
_LEAST_LIT = 0.02
_FADED = 0.6  # of the brightness that the picture lately had
_PEAK_HALVES_NS = NS_PER_S
_NEW_COLOUR_IN_PLAY, _NEW_COLOUR_IN_A_STILL = 0.25, 0.02  # of the picture


@dataclass(slots=True)
class _Spell:
    since: Moment
    black: Frame
    before: Frame | None
    patience_ns: float
    cut: Change | None = None  # if it went black at once
    from_play: bool = False
    start: Moment | None = None  # once it is reported


class BlackScreen(TemporalDetector):
    """A stream that starts black has not gone black, so it raises nothing."""

    kind = BLACK_SCREEN
    states = frozenset({State.PLAYING})

    def __init__(self, profile: Profile, motion: Motion, state: State) -> None:
        super().__init__(profile, motion, state)
        self._pace = Pace()
        self._peak = 0.0
        self._spell: _Spell | None = None

    def see(self, change: Change) -> Sighting | None:
        found = None
        if not change.view.is_black:
            spell, self._spell = self._spell, None
            if spell and (spell.start or _came_back(spell, change)):
                found = self._sighting(spell, change.last, ongoing=False)
            self._peak *= 0.5 ** (change.interval_ns / _PEAK_HALVES_NS)
            self._peak = max(self._peak, _brightness(change.view))
        elif self._spell:
            found = self._check(change.moment)
        elif not change.previous.is_black:
            self._spell = self._begin(change)
        self._pace.add(change)
        return found

    def wait(self, stay: Stay) -> Sighting | None:
        if self._spell is None and stay.view.is_black and stay.was_lit:
            # It went black while loading, in an outage or with a change of size.
            self._spell = _Spell(stay.now, stay.view.frame, None, self._loading_limit_ns)
        return self._check(stay.now)

    @property
    def _loading_limit_ns(self) -> float:
        return self.profile.loading_limit_s * NS_PER_S

    def _begin(self, change: Change) -> _Spell:
        before = change.previous
        outset = change.moment, change.view.frame, before.frame
        abrupt = before.lit >= _LEAST_LIT and _brightness(before) >= _FADED * self._peak
        if not abrupt:
            return _Spell(*outset, self._loading_limit_ns)
        playing = self._pace.has_run(_RUN_NS) and change.interval_ns < _RUN_NS
        patience_ns = (_FROM_PLAY_NS if playing else _FROM_STILL_NS) / self.ease
        return _Spell(*outset, patience_ns, change, playing)

    def _check(self, now: Moment) -> Sighting | None:
        spell = self._spell
        if spell is None or now.time_ns - spell.since.time_ns < spell.patience_ns:
            return None
        # The start of a fade to endless black has long left the ring.
        spell.start = spell.start or (spell.since if spell.cut else now)
        return self._sighting(spell, now, ongoing=True)

    def _sighting(self, spell: _Spell, end: Moment, ongoing: bool) -> Sighting:
        strength = 2 + (end.time_ns - spell.since.time_ns) / _FROM_PLAY_NS
        frames = spell.black, spell.before
        return self.sighting((spell.start or spell.since, end), strength, *frames, ongoing=ongoing)


def _came_back(spell: _Spell, change: Change) -> bool:
    """The same scene returns at once, so the black was no transition."""
    if spell.cut is None:
        return False
    before = spell.cut.previous
    dimmer, brighter = sorted((_brightness(before), _brightness(change.view)))
    most_new = _NEW_COLOUR_IN_PLAY if spell.from_play else _NEW_COLOUR_IN_A_STILL
    return (
        not is_brief(spell.cut.moment, change.moment)
        and dimmer >= _FADED * brighter
        and shares_colours(before, change.view, most_new)
    )


def _brightness(view: View) -> float:
    return cv2.mean(view.grey)[0]
