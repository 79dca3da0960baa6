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
from glitchwatch.detectors.change.cells import COLUMNS, ROWS
from glitchwatch.detectors.change.model import Logits, heat_of, shipped_model, total
from glitchwatch.detectors.change.suspect import Described, Suspect
from glitchwatch.detectors.contract import Detector, Sample
from glitchwatch.profiles.profile import Profile

# For which a recovery is waited for; and if the suspect still shows, while the ring has its start.
_HINDSIGHT_NS, _LONGEST_HINDSIGHT_NS = 2 * NS_PER_S, 15 * NS_PER_S
_LASTING_NS = 4 * NS_PER_S // 10
_MOST_SUSPECTS = 6  # each holds two frames
_SUREST = 10.0  # logits of one witness
_LOGITS_PER_SCORE = 3.0


class ChangeDetector(Detector):
    """With no prediction of the still model's, the gate alone decides."""

    kinds = (*SINGLE_FRAME_KINDS, FLASH, ANOMALY)

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self._model = shipped_model()
        self._limits = self._model.limits
        self._suspects: list[Suspect] = []
        self._last: Described | None = None
        self._ongoing: list[Finding] = []

    def feed(self, sample: Sample) -> list[Finding]:
        mended = self._see(sample) if sample.is_new else self._hold(sample)
        return self._with_ends(mended + self._review(sample.time_ns))

    def finish(self) -> list[Finding]:
        """What is still on show has no time left to prove that it lasts, as before a crash."""
        last = self._last.frame.sequence if self._last else None
        shown = [each for each in self._suspects if each.end.sequence == last]
        found = [finding for suspect in shown for finding in self._alone(suspect)]
        return self._with_ends([replace(each, ongoing=False) for each in found])

    def _see(self, sample: Sample) -> list[Finding]:
        frame, prediction, hint = sample.frame, sample.prediction, sample.hint
        if (cells := sample.flickering) is not None:  # what appeared there was only a swing
            self._suspects = [s for s in self._suspects if s.is_reported or not s.lies_in(cells)]
        has_features = prediction is not None and prediction.features_name == self._limits.features
        now = Described(frame, prediction, self.profile.ignored_boxes, has_features)
        last, self._last = self._last, now
        for suspect in self._suspects:
            if suspect.end.time_ns > frame.time_ns:  # a heartbeat ran ahead of the frames
                suspect.end = Moment(frame.time_ns, suspect.end.sequence)
        new = self._suspect(now, last, hint.onset) if hint and last else None
        mended = self._recover(last, now, hint.recovery, new) if hint and last else None
        for suspect in self._suspects:
            if suspect.shows_in(now):
                suspect.end = Moment.of(frame)
        # A plain recovery of what came into view must not take just any change for its onset.
        if new and new.onset >= 0 and mended is None:
            self._suspects.append(new)
        return mended or []

    def _hold(self, sample: Sample) -> list[Finding]:
        for suspect in self._suspects:
            if suspect.end.sequence == sample.frame.sequence:
                suspect.end = sample.moment
        return []

    def _with_ends(self, found: list[Finding]) -> list[Finding]:
        """What was going on, and is no longer found, has ended."""
        keys = {each.key for each in found}
        ended = [replace(each, ongoing=False) for each in self._ongoing if each.key not in keys]
        self._ongoing = [each for each in found if each.ongoing]
        return ended + found

    def _suspect(self, broken: Described, clean: Described, hinted: Logits) -> Suspect | None:
        if (gate := total(hinted)) < self._limits.gate:
            return None
        logits = np.asarray(cv2.resize(hinted, (COLUMNS, ROWS)), np.float32)
        pair, rise = gate, 0.0
        if broken.has_features and clean.has_features:
            paired = self._model.broken(broken.cells, clean.cells)
            pair, logits = total(paired), (logits + paired) / 2
        if broken.prediction and clean.prediction:
            rise = broken.prediction.margin - clean.prediction.margin
        evidence = np.clip([gate, pair, rise], -_SUREST, _SUREST) @ self._limits.weights
        return Suspect(broken, clean, heat_of(logits), float(evidence))

    def _recover(
        self, last: Described, now: Described, hinted: Logits, new: Suspect | None
    ) -> list[Finding] | None:
        """None unless a suspect has mended, which explains the change better than `new` does."""
        mended = self._suspect(last, now, hinted) if self._suspects else None
        own = [each for each in self._suspects if mended and each.overlaps(mended.heat)]
        if not (mended and own):
            return None
        suspect = max(own, key=lambda each: (each.is_reported, each.onset))
        is_flash = is_brief(suspect.start, Moment.of(now.frame))
        limit = self._limits.flash if is_flash else self._limits.recovered
        margin = (suspect.onset + mended.onset) / 2 - limit
        if new and new.onset + limit > suspect.onset + mended.onset:
            return None
        # One that came on plainly may seem to mend as it moves, and still be there.
        if mended.onset < 0 and suspect.shows_in(now):
            return None
        ended = copy(suspect)
        ended.end = max(suspect.end, Moment.of(last.frame), key=lambda moment: moment.time_ns)
        found = self._flash(ended, margin) if is_flash else self._findings(ended, margin)
        if not found and margin < 0:  # otherwise it is excused, and must not be paired again
            return None
        self._suspects.remove(suspect)
        return [replace(each, ongoing=False) for each in found]

    def _review(self, now_ns: int) -> list[Finding]:
        self._suspects.sort(key=lambda each: (each.is_reported, each.onset), reverse=True)
        found: list[Finding] = []
        kept: list[Suspect] = []
        for suspect in self._suspects:
            has_lasted = suspect.end.time_ns - suspect.start.time_ns >= _LASTING_NS
            seen = self._alone(suspect) if has_lasted or suspect.looks_broken else []
            suspect.is_reported = bool(seen)
            age_ns, shows = (
                now_ns - suspect.start.time_ns,
                now_ns - suspect.end.time_ns <= MERGE_GAP_NS,
            )
            is_awaited = suspect.is_reported or age_ns <= _LONGEST_HINDSIGHT_NS
            if (age_ns <= _HINDSIGHT_NS or (shows and is_awaited)) and len(kept) < _MOST_SUSPECTS:
                kept.append(suspect)
            else:
                seen = [replace(each, ongoing=False) for each in seen]
            found += seen
        self._suspects = kept
        return found

    def _alone(self, suspect: Suspect) -> list[Finding]:
        return self._findings(suspect, suspect.onset - self._limits.lasting)

    def _flash(self, suspect: Suspect, margin: float) -> list[Finding]:
        """It also has the still model's name for it, if that saw it."""
        named = self._findings(suspect, margin) if suspect.looks_broken else []
        if state_in(suspect.first.frame.context) is State.CUTSCENE:
            return named  # a film may flash
        flashes = self._findings(suspect, margin, FLASH)
        return [each for each in flashes if not self.profile.intends(each)] + named

    def _findings(self, suspect: Suspect, margin: float, kind: str | None = None) -> list[Finding]:
        """Empty if it is under the limit, or of a kind that is not looked for."""
        by_model, kind = kind is None, kind or suspect.kind
        margin += self.profile.leeway(kind)
        if margin < 0 or kind in self.profile.kinds_off or (by_model and suspect.is_nameless):
            return []
        found = suspect.finding(kind, float(sigmoid(margin / _LOGITS_PER_SCORE)))
        return [replace(found, by_model=by_model)]
