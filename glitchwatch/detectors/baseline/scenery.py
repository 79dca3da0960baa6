"""Leaves out what looks broken, but looked just so in the known-good build."""

from collections.abc import Callable, Hashable

import cv2

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import Frame, Pixels
from glitchwatch.core.prediction import Prediction
from glitchwatch.detectors.baseline.baseline import Baseline
from glitchwatch.detectors.baseline.locator import Locator
from glitchwatch.detectors.baseline.match import Match
from glitchwatch.detectors.baseline.route import SURE, place_of
from glitchwatch.motion.view import View

_NEARLY_FLAGGED = -1.0  # logits: a view is smaller than a frame, and compressed
_SAME_PLACE = 0.3


class Scenery:
    """For one stream."""

    def __init__(self, baseline: Baseline, judge: Callable[[Pixels], Prediction]) -> None:
        self._baseline, self._judge = baseline, judge
        self._locator = Locator(baseline)
        self._screenshot: Match | None = None
        self._excused: dict[Hashable, Frame | None] = {}  # on this frame; None once it is reported

    def leave_out(self, findings: list[Finding], match: Match | None) -> list[Finding]:
        if match and match.is_screenshot:
            self._screenshot = match
        return [each for each in findings if not (each.gradual and self._is_scenery(each))]

    def _is_scenery(self, finding: Finding) -> bool:
        key, excused = finding.key, self._excused
        if key not in excused or excused[key] not in (None, finding.worst):
            excused[key] = finding.worst if self._was_so(finding) else None
        return (excused[key] if finding.ongoing else excused.pop(key)) is not None

    def _was_so(self, finding: Finding) -> bool:
        match = self._screenshot or self._locator.match_alone(View.of(finding.worst))
        if not match.views:
            return False
        place = place_of(self._baseline, match, match.views[0])
        if place.alignment.agreement < SURE:
            return False
        seen = self._judge(place.lined_up(cv2.BORDER_REPLICATE))
        is_there = seen.kind == finding.kind and seen.box.overlap(finding.box) >= _SAME_PLACE
        return is_there and seen.margin >= _NEARLY_FLAGGED
