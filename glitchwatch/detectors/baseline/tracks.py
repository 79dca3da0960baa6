"""Follows each change from view to view, and reports those that persist."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame, Moment
from glitchwatch.core.kinds import REGRESSION
from glitchwatch.detectors.baseline.cells import GRID
from glitchwatch.detectors.baseline.change import NO_CHANGE, SAME, Change
from glitchwatch.detectors.baseline.difference import Patch
from glitchwatch.detectors.baseline.route import Place
from glitchwatch.detectors.locate import tightest_box

# Chosen on the `choose` games of benchmarks/builds.
_FLOOR, _WEAKEST, _MOST = 0.07, 0.09, 0.19  # strengths
_ENOUGH = 0.16  # strength-seconds over the floor, so that no one view is enough
_FULL_SIZE = 7  # cells, or 2% of the picture; most things that are smaller belong to the play
_SCREENSHOT = 0.12  # a screenshot has only one
_SUREST = 0.4
_DECAY = 0.04  # a second, while it does not show
_MAX_MISSED_S = 2.5
_SETTLE_NS = 4 * NS_PER_S  # before it is reported, so that its issue is found from several views
_MAX_AGE_NS = 12 * NS_PER_S  # with too little evidence, so that its start is still in the ring
_MAX_SUSPECTS = 6  # each holds a frame


@dataclass(slots=True, eq=False)
class _Track:
    number: int
    start: Moment
    end: Moment
    place: Place  # where it shows best
    change: Change
    heat: NDArray[np.float32]
    evidence: float = 0.0
    missed_s: float = 0.0

    @property
    def is_sure(self) -> bool:
        return self.evidence >= _ENOUGH

    def finding(self) -> Finding:
        place, heat = self.place, self.heat.reshape(GRID[::-1])
        view = place.lined_up(cv2.BORDER_CONSTANT)
        shown = np.minimum(1, heat / min(float(heat.max()), _MOST))
        return Finding(
            REGRESSION,
            0.5 + 0.5 * min(1.0, (float(heat.max()) - _FLOOR) / (_SUREST - _FLOOR)),
            self.start,
            self.end,
            place.match.frame,
            box=tightest_box(heat > 0),
            heat=shown,
            ongoing=True,
            baseline=Frame(view, place.match.frame.time_ns, place.match.frame.sequence),
            change=self.change.packed(),
            number=self.number,
        )


class Tracks:
    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._tracks: list[_Track] = []

    def feed(
        self, place: Place, patches: Sequence[tuple[float, Patch]], length_s: float
    ) -> list[Finding]:
        """Take each place that was compared, in order, with its patches and their strengths."""
        heats: dict[_Track, NDArray[np.float32]] = {}
        for strength, patch in sorted(patches, key=lambda each: -each[0] * len(each[1].cells)):
            if strength >= _WEAKEST:
                over = (each for each, heat in heats.items() if _mostly_in(patch, heat))
                track = next(over, None) or self._track_of(patch, place)
                track.change = track.change.plus(patch.change, strength * len(patch.cells) ** 0.5)
                heat = heats.setdefault(track, np.zeros_like(track.heat))
                heat[patch.extent] = np.maximum(heat[patch.extent], strength)
        for track in self._tracks:
            if track in heats:
                _extend(track, place, heats[track], length_s)
            else:
                track.missed_s += length_s
                track.evidence -= 0 if track.is_sure else _DECAY * length_s
        self._join_alike()
        settled = [each for each in heats if each in self._tracks and _is_reported(each)]
        return [*(each.finding() for each in settled), *self.advance(place.match.frame.time_ns)]

    def advance(self, time_ns: int) -> list[Finding]:
        suspects = sorted((t for t in self._tracks if not t.is_sure), key=lambda t: -t.evidence)
        over = [each for each in self._tracks if _is_over(each, time_ns)] + suspects[_MAX_SUSPECTS:]
        self._tracks = [each for each in self._tracks if each not in over]
        return _ended(over)

    def finish(self) -> list[Finding]:
        over, self._tracks = self._tracks, []
        return _ended(over)

    def _track_of(self, patch: Patch, place: Place) -> _Track:
        likeness = [each.change.likeness(patch.change) for each in self._tracks]
        if max(likeness, default=0) >= SAME:
            return self._tracks[int(np.argmax(likeness))]
        now, nothing = Moment.of(place.match.frame), np.zeros(GRID[0] * GRID[1], np.float32)
        self._tracks.append(_Track(next(self._numbers), now, now, place, NO_CHANGE, nothing))
        return self._tracks[-1]

    def _join_alike(self) -> None:
        """Two that began apart may prove to be one, as each is seen from more sides."""
        for older, newer in itertools.combinations(self._tracks, 2):
            is_free = older in self._tracks and newer in self._tracks and not _is_reported(newer)
            if is_free and older.change.likeness(newer.change) >= SAME:
                older.change = older.change.plus(newer.change)
                older.evidence = max(older.evidence, newer.evidence)
                older.missed_s = min(older.missed_s, newer.missed_s)
                older.end = max(older.end, newer.end, key=lambda each: each.time_ns)
                if newer.place is older.place:
                    older.heat = np.maximum(older.heat, newer.heat)
                self._tracks.remove(newer)


def _extend(track: _Track, place: Place, heat: NDArray[np.float32], length_s: float) -> None:
    track.end, track.missed_s = Moment.of(place.match.frame), 0.0
    if place.match.is_screenshot:
        track.evidence = _ENOUGH * float(heat.max()) / _SCREENSHOT
    else:
        size = min(1.0, np.count_nonzero(heat) / _FULL_SIZE) ** 2
        track.evidence += (min(float(heat.max()), _MOST) - _FLOOR) * size * length_s
    # The pair that is shown should differ in little else.
    if _worth(place, heat) > _worth(track.place, track.heat):
        track.place, track.heat = place, heat


def _worth(place: Place, heat: NDArray[np.float32]) -> float:
    return float(heat.sum()) * (place.alignment.agreement + 0.1)


def _mostly_in(patch: Patch, heat: NDArray[np.float32]) -> bool:
    return bool((heat[patch.cells] > 0).mean() >= 0.5)


def _is_reported(track: _Track) -> bool:
    return track.is_sure and track.end.time_ns - track.start.time_ns >= _SETTLE_NS


def _is_over(track: _Track, time_ns: int) -> bool:
    since = track.end if track.is_sure else track.start
    return track.missed_s >= _MAX_MISSED_S or time_ns - since.time_ns > _MAX_AGE_NS


def _ended(tracks: Sequence[_Track]) -> list[Finding]:
    return [replace(each.finding(), ongoing=False) for each in tracks if each.is_sure]
