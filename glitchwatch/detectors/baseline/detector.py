"""Is it as it should be? Reports what is unlike the baseline's view, and stays so."""

from collections import deque
from dataclasses import dataclass

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S
from glitchwatch.core.kinds import REGRESSION
from glitchwatch.detectors.baseline.baseline import Baseline
from glitchwatch.detectors.baseline.cells import Cells
from glitchwatch.detectors.baseline.difference import (
    MIN_CELLS,
    NEAR_NS,
    Comparison,
    Patch,
    patches_of,
    strength_of,
)
from glitchwatch.detectors.baseline.overlay import Overlay
from glitchwatch.detectors.baseline.route import SURE, Place, Route, place_of
from glitchwatch.detectors.baseline.tracks import Tracks
from glitchwatch.detectors.contract import Detector, Sample
from glitchwatch.detectors.dinov2 import Dinov2
from glitchwatch.profiles.profile import Profile

# The backbone takes a ninth of a second for a picture.
_PICTURES_PER_S, _MOST_AT_ONCE = 1.5, 24
_LATE_PERIOD_S = 2.0  # between comparisons, while the other detectors are short of time
_MEMORY = 20  # comparisons, of 1 MB for each good run
_STILLNESS = 0.22  # strength, for each unit of agreement
_LONGEST_S = 1.0  # that one comparison stands for


@dataclass(frozen=True, slots=True, eq=False)
class _Waiting:
    """For the comparisons that follow it."""

    place: Place
    length_s: float
    comparison: Comparison | None  # None if the pixels are alike
    patches: list[Patch]


class BaselineDetector(Detector):
    kinds = (REGRESSION,)

    def __init__(self, profile: Profile, baseline: Baseline, backbone: Dinov2) -> None:
        super().__init__(profile)
        self._baseline, self._backbone = baseline, backbone
        self._route, self._tracks = Route(baseline), Tracks()
        self._memory: deque[Comparison] = deque(maxlen=_MEMORY)
        self._waiting: deque[_Waiting] = deque()
        self._allowance, self._uncompared_s = float(_MOST_AT_ONCE), 0.0

    @property
    def coverage(self) -> float:
        """The share of the stream so far whose view the baseline has. From any thread."""
        return min(1.0, self._route.known_ns / max(1, self._route.seen_ns))

    def feed(self, sample: Sample) -> list[Finding]:
        if sample.match:
            for place in self._route.follow(sample.match):
                self._compare(place, sample.is_late)
        findings = []
        while self._waiting and self._is_ready(self._waiting[0], sample.time_ns):
            findings += self._weigh(self._waiting.popleft())
        return findings + self._tracks.advance(sample.time_ns - NEAR_NS)

    def finish(self) -> list[Finding]:
        waiting, self._waiting = self._waiting, deque()
        return [found for each in waiting for found in self._weigh(each)] + self._tracks.finish()

    def _compare(self, place: Place, is_late: bool) -> None:
        length_s = place.match.length_ns / NS_PER_S
        self._uncompared_s += length_s
        self._allowance = min(_MOST_AT_ONCE, self._allowance + length_s * _PICTURES_PER_S)
        overlay = Overlay.of(place, self.profile.ignored_boxes)
        unlike, comparison, patches = overlay.unlike(), None, []
        if unlike.sum() >= MIN_CELLS:
            if self._allowance <= 0 or (is_late and self._uncompared_s < _LATE_PERIOD_S):
                return
            time_ns, view = place.match.frame.time_ns, place.match.views[0]
            new, old = (Cells.of(each, self._backbone) for each in (overlay.new, overlay.old))
            comparison = Comparison(time_ns, view, overlay.usable, new, old, [])
            self._memory.append(comparison)
            patches = patches_of(comparison, unlike)
            self._allowance -= 2
            if patches:
                self._add_other_runs(comparison, place)
        self._waiting.append(
            _Waiting(place, min(self._uncompared_s, _LONGEST_S), comparison, patches)
        )
        self._uncompared_s = 0.0

    def _add_other_runs(self, comparison: Comparison, place: Place) -> None:
        for number in place.match.views[1:]:
            other = place_of(self._baseline, place.match, number)
            if other.alignment.agreement >= min(SURE, 0.8 * place.alignment.agreement):
                overlay = Overlay.of(other, self.profile.ignored_boxes)
                comparison.others.append((Cells.of(overlay.old, self._backbone), overlay.usable))
                self._allowance -= 1

    def _is_ready(self, waiting: _Waiting, time_ns: int) -> bool:
        return not waiting.patches or time_ns - waiting.place.match.frame.time_ns > NEAR_NS

    def _weigh(self, waiting: _Waiting) -> list[Finding]:
        weighed = []
        if own := waiting.comparison:
            memory = list(dict.fromkeys([own, *self._memory]))
            weighed = [(strength_of(patch, own, memory), patch) for patch in waiting.patches]
        if waiting.place.match.is_screenshot:  # the more that agrees, the less that can have moved
            bonus = _STILLNESS * max(0.0, waiting.place.alignment.agreement - SURE)
            weighed = [(strength + bonus * (not p.is_tint), p) for strength, p in weighed]
        return self._tracks.feed(waiting.place, weighed, waiting.length_s)
