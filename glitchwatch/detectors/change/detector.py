"""Finds glitches that appear at once, by comparing the frames before, during and after them.

The evidence for an onset is what the gate, the pair network and the still model say of it. The
evidence for a recovery is the same, with time running backward.
"""

from dataclasses import replace

import cv2
import numpy as np

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.incident import Moment, is_brief
from glitchwatch.core.kinds import FLASH
from glitchwatch.core.odds import sigmoid
from glitchwatch.core.sighting import DIP_NS, Sighting
from glitchwatch.core.state import State, state_in
from glitchwatch.detectors.change.cells import COLUMNS, ROWS
from glitchwatch.detectors.change.gate import Hint
from glitchwatch.detectors.change.model import ChangeModel, Logits, heat_of, total
from glitchwatch.detectors.change.suspect import Examined, Suspect
from glitchwatch.motion.view import Mask
from glitchwatch.profiles.profile import Profile

# For which a recovery is waited for; and if the suspect still shows, while the ring has its start.
_HINDSIGHT_NS, _LONGEST_HINDSIGHT_NS = 2 * NS_PER_S, 15 * NS_PER_S
_LASTING_NS = 4 * NS_PER_S // 10
_MOST_SUSPECTS = 6  # each holds two frames
_SUREST = 10.0  # logits of one witness
_LOGITS_PER_SCORE = 3.0


class ChangeDetector:
    def __init__(self, model: ChangeModel, profile: Profile) -> None:
        self._model, self._limits, self._profile = model, model.limits, profile
        self._suspects: list[Suspect] = []
        self._last: Examined | None = None
        self._ongoing: list[Sighting] = []

    def feed(self, frame: Frame, finding: Finding | None, hint: Hint | None) -> list[Sighting]:
        """Take the next examined frame, with a hint if the gate picked it.

        With no finding of the still model's, the gate alone decides.
        """
        has_features = finding is not None and finding.features_name == self._limits.features
        now = Examined(frame, finding, self._profile.ignored_boxes, has_features)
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
        return self._with_ends((mended or []) + self._review(frame.time_ns))

    def explain(self, flickering: Mask) -> None:
        """What appeared in these cells was only a swing of a flicker."""
        self._suspects = [s for s in self._suspects if s.is_reported or not s.lies_in(flickering)]

    def hold(self, time_ns: int) -> list[Sighting]:
        """The last examined frame is still on show."""
        for suspect in self._suspects:
            if self._last and suspect.end.sequence == self._last.frame.sequence:
                suspect.end = Moment(time_ns, suspect.end.sequence)
        return self._with_ends(self._review(time_ns))

    def finish(self) -> list[Sighting]:
        """What is still on show has no time left to prove that it lasts, as before a crash."""
        last = self._last.frame.sequence if self._last else None
        shown = [each for each in self._suspects if each.end.sequence == last]
        return [sighting for suspect in shown for sighting in self._alone(suspect)]

    def _with_ends(self, found: list[Sighting]) -> list[Sighting]:
        """What was going on, and is no longer found, has ended."""
        keys = {each.key for each in found}
        ended = [replace(each, ongoing=False) for each in self._ongoing if each.key not in keys]
        self._ongoing = [each for each in found if each.ongoing]
        return ended + found

    def _suspect(self, broken: Examined, clean: Examined, hinted: Logits) -> Suspect | None:
        if (gate := total(hinted)) < self._limits.gate:
            return None
        logits = np.asarray(cv2.resize(hinted, (COLUMNS, ROWS)), np.float32)
        pair, rise = gate, 0.0
        if broken.has_features and clean.has_features:
            paired = self._model.broken(broken.cells, clean.cells)
            pair, logits = total(paired), (logits + paired) / 2
        if broken.finding and clean.finding:
            rise = broken.finding.margin - clean.finding.margin
        evidence = np.clip([gate, pair, rise], -_SUREST, _SUREST) @ self._limits.weights
        return Suspect(broken, clean, heat_of(logits), float(evidence))

    def _recover(
        self, last: Examined, now: Examined, hinted: Logits, new: Suspect | None
    ) -> list[Sighting] | None:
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
        ended = replace(suspect)
        ended.end = max(suspect.end, Moment.of(last.frame), key=lambda moment: moment.time_ns)
        found = self._flash(ended, margin) if is_flash else self._sighting(ended, margin)
        if not found and margin < 0:  # otherwise it is excused, and must not be paired again
            return None
        self._suspects.remove(suspect)
        return [replace(each, ongoing=False) for each in found]

    def _review(self, now_ns: int) -> list[Sighting]:
        self._suspects.sort(key=lambda each: (each.is_reported, each.onset), reverse=True)
        found: list[Sighting] = []
        kept: list[Suspect] = []
        for suspect in self._suspects:
            has_lasted = suspect.end.time_ns - suspect.start.time_ns >= _LASTING_NS
            seen = self._alone(suspect) if has_lasted or suspect.looks_broken else []
            suspect.is_reported = bool(seen)
            age_ns, shows = now_ns - suspect.start.time_ns, now_ns - suspect.end.time_ns <= DIP_NS
            is_awaited = suspect.is_reported or age_ns <= _LONGEST_HINDSIGHT_NS
            if (age_ns <= _HINDSIGHT_NS or (shows and is_awaited)) and len(kept) < _MOST_SUSPECTS:
                kept.append(suspect)
                found += seen
            else:
                found += [replace(each, ongoing=False) for each in seen]
        self._suspects = kept
        return found

    def _alone(self, suspect: Suspect) -> list[Sighting]:
        return self._sighting(suspect, suspect.onset - self._limits.lasting)

    def _flash(self, suspect: Suspect, margin: float) -> list[Sighting]:
        """It also has the still model's name for it, if that saw it."""
        named = self._sighting(suspect, margin) if suspect.looks_broken else []
        if state_in(suspect.first.frame.context) is State.CUTSCENE:
            return named  # a film may flash
        flashes = self._sighting(suspect, margin, FLASH)
        return [each for each in flashes if not self._profile.intends(each)] + named

    def _sighting(self, suspect: Suspect, margin: float, kind: str | None = None) -> list[Sighting]:
        """Empty if it is under the limit, or of a kind that is not looked for."""
        by_model, kind = kind is None, kind or suspect.kind
        margin += self._profile.leeway(kind)
        if margin < 0 or kind in self._profile.kinds_off or (by_model and suspect.is_nameless):
            return []
        finding = suspect.finding(kind, float(sigmoid(margin / _LOGITS_PER_SCORE)))
        key, first, before = (kind, suspect.start), suspect.first.frame, suspect.before.frame
        return [
            Sighting(
                key, suspect.start, suspect.end, True, first, finding, before, by_model=by_model
            )
        ]
