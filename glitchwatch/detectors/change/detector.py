"""Finds glitches that appear at once, by comparing the frames before, during and after them.

The evidence for an onset is what the gate, the pair network and the still model say of it. The
evidence for a recovery is the same, with time running backward.
"""

from copy import copy
from dataclasses import replace

import cv2
import numpy as np

from glitchwatch.core.finding import MERGE_GAP_NS, Finding
from glitchwatch.core.frame import NS_PER_S, Moment, is_brief
from glitchwatch.core.kinds import ANOMALY, FLASH, SINGLE_FRAME_KINDS
from glitchwatch.core.odds import sigmoid
from glitchwatch.core.state import State, state_in
from glitchwatch.detectors.change.candidate import Candidate, FrameFeatures
from glitchwatch.detectors.change.cells import COLUMNS, ROWS
from glitchwatch.detectors.change.model import Logits, heat_of, shipped_model, total
from glitchwatch.detectors.contract import Detector, Sample
from glitchwatch.profiles.profile import Profile

# How long to wait for a recovery. Longer while it is still visible, within what the ring holds.
_WAIT_NS, _MAX_WAIT_NS = 2 * NS_PER_S, 15 * NS_PER_S
_LASTING_NS = 4 * NS_PER_S // 10
_MAX_CANDIDATES = 6  # each holds two frames
_MAX_LOGIT = 10.0  # the cap on each model's logit
_LOGITS_PER_SCORE = 3.0


class ChangeDetector(Detector):
    """With no prediction of the still model's, the gate alone decides."""

    kinds = (*SINGLE_FRAME_KINDS, FLASH, ANOMALY)

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self._model = shipped_model()
        self._limits = self._model.limits
        self._candidates: list[Candidate] = []
        self._last: FrameFeatures | None = None
        self._ongoing: list[Finding] = []

    def feed(self, sample: Sample) -> list[Finding]:
        recovered = self._see(sample) if sample.is_new else self._hold(sample)
        return self._with_ends(recovered + self._review(sample.time_ns))

    def finish(self) -> list[Finding]:
        """What is still on show has no time left to prove that it lasts, as before a crash."""
        last = self._last.frame.sequence if self._last else None
        shown = [each for each in self._candidates if each.end.sequence == last]
        found = [finding for candidate in shown for finding in self._without_recovery(candidate)]
        return self._with_ends([replace(each, ongoing=False) for each in found])

    def _see(self, sample: Sample) -> list[Finding]:
        frame, prediction, hint = sample.frame, sample.prediction, sample.hint
        if (cells := sample.flickering) is not None:  # what appeared there was only a swing
            self._candidates = [
                s for s in self._candidates if s.is_reported or not s.lies_in(cells)
            ]
        has_features = prediction is not None and prediction.features_name == self._limits.features
        ignored = self.profile.ignored_boxes
        now = FrameFeatures(frame, prediction, sample.second_stage, ignored, has_features)
        last, self._last = self._last, now
        for candidate in self._candidates:
            if candidate.end.time_ns > frame.time_ns:  # a heartbeat ran ahead of the frames
                candidate.end = Moment(frame.time_ns, candidate.end.sequence)
        new = self._candidate(now, last, hint.onset) if hint and last else None
        recovered = self._recover(last, now, hint.recovery, new) if hint and last else None
        for candidate in self._candidates:
            if candidate.shows_in(now):
                candidate.end = Moment.of(frame)
        if new and new.onset >= self._limits.least_onset and recovered is None:
            self._candidates.append(new)
        return recovered or []

    def _hold(self, sample: Sample) -> list[Finding]:
        for candidate in self._candidates:
            if candidate.end.sequence == sample.frame.sequence:
                candidate.end = sample.moment
        return []

    def _with_ends(self, found: list[Finding]) -> list[Finding]:
        """What was going on, and is no longer found, has ended."""
        keys = {each.key for each in found}
        ended = [replace(each, ongoing=False) for each in self._ongoing if each.key not in keys]
        self._ongoing = [each for each in found if each.ongoing]
        return ended + found

    def _candidate(
        self, broken: FrameFeatures, clean: FrameFeatures, hinted: Logits
    ) -> Candidate | None:
        if (gate := total(hinted)) < self._limits.gate:
            return None
        logits = np.asarray(cv2.resize(hinted, (COLUMNS, ROWS)), np.float32)
        pair, rise = gate, 0.0
        if broken.has_features and clean.has_features:
            paired = self._model.broken(broken.cells, clean.cells)
            pair, logits = max(total(paired), self._limits.least_pair), (logits + paired) / 2
        if broken.prediction and clean.prediction:
            least = self._limits.least_margin
            rise = max(broken.prediction.margin, least) - max(clean.prediction.margin, least)
        evidence = np.clip([gate, pair, rise], -_MAX_LOGIT, _MAX_LOGIT) @ self._limits.weights
        return Candidate(broken, clean, heat_of(logits), float(evidence))

    def _recover(
        self, last: FrameFeatures, now: FrameFeatures, hinted: Logits, new: Candidate | None
    ) -> list[Finding] | None:
        """None unless a candidate has recovered, which explains the change better than `new`."""
        recovered = self._candidate(last, now, hinted) if self._candidates else None
        own = [each for each in self._candidates if recovered and each.overlaps(recovered)]
        if not (recovered and own):
            return None
        candidate = max(own, key=lambda each: (each.is_reported, each.onset))
        is_flash = is_brief(candidate.start, Moment.of(now.frame))
        limit = self._limits.flash if is_flash else self._limits.recovered
        margin = (candidate.onset + recovered.onset) / 2 - limit
        if new and new.onset + limit > candidate.onset + recovered.onset:
            return None
        if candidate.shows_in(now):  # it only seemed to mend, as it moved or something passed
            return None
        ended = copy(candidate)
        ended.end = max(candidate.end, Moment.of(last.frame), key=lambda moment: moment.time_ns)
        found = self._flash(ended, margin) if is_flash else self._findings(ended, margin)
        if not found and margin < 0:  # otherwise it is excused, and must not be paired again
            return None
        self._candidates.remove(candidate)
        return [replace(each, ongoing=False) for each in found]

    def _review(self, now_ns: int) -> list[Finding]:
        self._candidates.sort(key=lambda each: (each.is_reported, each.onset), reverse=True)
        found: list[Finding] = []
        kept: list[Candidate] = []
        for candidate in self._candidates:
            has_lasted = candidate.end.time_ns - candidate.start.time_ns >= _LASTING_NS
            seen = self._without_recovery(candidate) if has_lasted or candidate.looks_broken else []
            candidate.is_reported = bool(seen)
            age_ns, shows = (
                now_ns - candidate.start.time_ns,
                now_ns - candidate.end.time_ns <= MERGE_GAP_NS,
            )
            is_awaited = candidate.is_reported or age_ns <= _MAX_WAIT_NS
            if (age_ns <= _WAIT_NS or (shows and is_awaited)) and len(kept) < _MAX_CANDIDATES:
                kept.append(candidate)
            else:
                seen = [replace(each, ongoing=False) for each in seen]
            found += seen
        self._candidates = kept
        return found

    def _without_recovery(self, candidate: Candidate) -> list[Finding]:
        return self._findings(candidate, candidate.onset - self._limits.lasting)

    def _flash(self, candidate: Candidate, margin: float) -> list[Finding]:
        """It also has the still model's name for it, if that saw it."""
        named = self._findings(candidate, margin) if candidate.looks_broken else []
        if state_in(candidate.first.frame.context) is State.CUTSCENE:
            return named  # a film may flash
        return self._findings(candidate, margin, FLASH) + named

    def _findings(
        self, candidate: Candidate, margin: float, kind: str | None = None
    ) -> list[Finding]:
        """Empty if it is under the limit, or of a kind that is not looked for."""
        if margin + max(map(self.profile.threshold_offset, self.kinds)) < 0:
            return []  # whatever its kind, which is slow to find
        by_model, kind = kind is None, kind or candidate.kind
        margin += self.profile.threshold_offset(kind)
        if margin < 0 or kind in self.profile.kinds_off or (by_model and candidate.is_suppressed):
            return []
        found = candidate.finding(kind, float(sigmoid(margin / _LOGITS_PER_SCORE)))
        return [replace(found, by_model=by_model)]
