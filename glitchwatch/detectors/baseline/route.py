"""Decides whether a match shows a place that the baseline has, by its look and its neighbours."""

from collections import deque
from dataclasses import dataclass, replace

import cv2
import numpy as np

from glitchwatch.core.frame import Pixels
from glitchwatch.detectors.baseline.alignment import SIZE, Alignment, align
from glitchwatch.detectors.baseline.baseline import Baseline
from glitchwatch.detectors.baseline.match import Match
from glitchwatch.detectors.baseline.views import shrunk

# Unrelated views agree in about 0.02 of their detail.
SURE, _LIKELY, _LIKELY_SCREENSHOT = 0.6, 0.2, 0.3

_IN_A_ROW = 4  # likely matches that follow the baseline in order make each other sure
_SLOWEST, _FASTEST = 0.4, 2.5  # the baseline's time, to the stream's
_SLACK_S, _DRIFT = 0.6, 0.1  # for a stretch between two sure matches
_LONGEST_S = 10.0  # of such a stretch, so that a clip can still be made
_MAX_HELD = 6  # each holds a frame


@dataclass(frozen=True, slots=True, eq=False)
class Place:
    """A match, with its first view laid over it."""

    match: Match
    picture: Pixels  # the frame, as small as a view
    view: Pixels
    alignment: Alignment

    def lined_up(self, border: int) -> Pixels:
        """The view as the frame's camera would see it. `border` is one of OpenCV's."""
        return self.alignment.warp(
            self.view, (self.picture.shape[1], self.picture.shape[0]), border
        )


def place_of(baseline: Baseline, match: Match, number: int) -> Place:
    picture, view = shrunk(match.frame), baseline.picture(number)
    cells = baseline.telling_cells(number).astype(np.uint8)
    telling = cv2.resize(cells, SIZE, interpolation=cv2.INTER_NEAREST) > 0
    views = number, *(other for other in match.views if other != number)
    return Place(replace(match, views=views), picture, view, align(picture, view, telling))


class Route:
    """For one stream."""

    def __init__(self, baseline: Baseline) -> None:
        self.seen_ns = self.known_ns = 0
        self._baseline = baseline
        self._likely: deque[Match] = deque(maxlen=_IN_A_ROW)
        self._last_sure: Match | None = None
        self._held: list[Match] = []  # since then
        self._pace = 1.0

    def follow(self, match: Match) -> list[Place]:
        """The places that are now known, in order. Some may be of earlier matches."""
        self.seen_ns += match.length_ns
        places = self._follow(match) if match.views else []
        self.known_ns += sum(place.match.length_ns for place in places)
        return places

    def _follow(self, match: Match) -> list[Place]:
        if match.is_screenshot:
            places = (place_of(self._baseline, match, number) for number in match.views)
            best = max(places, key=lambda each: each.alignment.agreement)
            is_known = match.is_certain or best.alignment.agreement >= _LIKELY_SCREENSHOT
            return [best] if is_known else []
        place = place_of(self._baseline, match, match.views[0])
        if place.alignment.agreement >= _LIKELY:
            self._likely.append(match)
        else:
            self._likely.clear()
        if not (match.is_certain or place.alignment.agreement >= SURE or self._is_in_order()):
            self._hold(match)
            return []
        between = self._between(match)
        self._last_sure, self._held = match, []
        return [*between, place]

    def _is_in_order(self) -> bool:
        if len(self._likely) < _IN_A_ROW:
            return False
        first, *later = self._likely
        times = [self._elapsed_s(first, each) for each in later]
        if None in times or times != sorted(times):  # type: ignore[type-var]
            return False
        pace = (times[-1] or 0) / max(later[-1].frame.time_s - first.frame.time_s, 1e-3)
        return _SLOWEST <= pace <= _FASTEST and len(set(times)) > 1

    def _hold(self, match: Match) -> None:
        self._held = [m for m in self._held if match.frame.time_s - m.frame.time_s <= _LONGEST_S]
        self._held.append(match)
        if len(self._held) > _MAX_HELD:
            pairs = zip(self._held, self._held[1:], strict=False)
            first = int(np.argmin([one.length_ns + two.length_ns for one, two in pairs]))
            gone, kept = self._held.pop(first), self._held[first]
            self._held[first] = replace(kept, length_ns=gone.length_ns + kept.length_ns)

    def _between(self, sure: Match) -> list[Place]:
        """If the stream kept to the baseline's time, it kept to its way, whatever it showed."""
        last = self._last_sure
        if last is None or (there_s := self._elapsed_s(last, sure)) is None:
            return []
        if not 0 < (here_s := sure.frame.time_s - last.frame.time_s) <= _LONGEST_S:
            return []
        pace = there_s / here_s
        if not self._held and _SLOWEST <= pace <= _FASTEST:
            self._pace += 0.2 * (pace - self._pace)
        if not there_s or abs(there_s - here_s * self._pace) > _SLACK_S + _DRIFT * here_s:
            return []
        start, places = self._baseline.views[self._in_run_of(sure, last)], []
        for held in self._held:
            time_s = start.time_s + pace * (held.frame.time_s - last.frame.time_s)
            number = self._baseline.at(start.run, time_s)
            places.append(place_of(self._baseline, replace(held, views=()), number))
        return places

    def _elapsed_s(self, first: Match, second: Match) -> float | None:
        """In the baseline. None if no run has both."""
        views = self._baseline.views
        if (number := self._in_run_of(second, first)) < 0:
            return None
        return views[second.views[0]].time_s - views[number].time_s

    def _in_run_of(self, one: Match, other: Match) -> int:
        """The other's view in the run of the one's best, or -1."""
        views = self._baseline.views
        return next((n for n in other.views if views[n].run == views[one.views[0]].run), -1)
