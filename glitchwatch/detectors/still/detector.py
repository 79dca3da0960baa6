"""Does it look broken? Finds glitches that were there from the start, or that came into view."""

from dataclasses import dataclass, replace

from glitchwatch.core.finding import MERGE_GAP_NS, Finding
from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.kinds import ANOMALY, SINGLE_FRAME_KINDS
from glitchwatch.core.prediction import Prediction
from glitchwatch.detectors.contract import Detector, Sample
from glitchwatch.profiles.profile import Profile

# With no change to go by, scenery passes for a glitch, so its score must stay high.
_MIN_MARGIN, _MIN_MARGIN_UNCHANGED = 1.5, 2.5  # logits over the model's threshold
_MIN_EVIDENCE = 0.7  # logit-seconds over that
WORTH_CHECKING = -1.5  # from this margin of the first stage's, the second stage judges
# It is slow, so its verdict stands for a while: less long where it is about to report something.
_CHECK_NS, _URGENT_CHECK_NS = NS_PER_S, NS_PER_S // 3
_RECHECK_DELTA = 3.0  # logits by which the first stage has changed its mind since
_HYSTERESIS = -1.0  # down to this margin, one that has been reported goes on
_SAME_PLACE = 0.3
_MAX_SAMPLE_GAP_NS = 3 * NS_PER_S // 10
_MAX_AGE_NS = 5 * NS_PER_S  # before it is reported, so that its start is still in the ring
_LONGEST_DIP_NS, _DIP_SHARE = 5 * NS_PER_S, 0.1  # of its length


@dataclass(slots=True, eq=False)
class _Candidate:
    """One thing that looks broken, from frame to frame."""

    finding: Finding
    evidence: float = 0.0

    @property
    def is_reported(self) -> bool:
        return self.evidence >= _MIN_EVIDENCE

    def matches(self, seen: Prediction) -> bool:
        own = self.finding
        is_same = seen.kind == own.kind or seen.box.overlap(own.box) >= _SAME_PLACE
        return is_same and seen.margin >= (_HYSTERESIS if self.is_reported else 0)

    def extend(self, sample: Sample, seen: Prediction, evidence: float) -> None:
        own = self.finding
        if seen.score > own.score and (seen.kind == own.kind or not self.is_reported):
            own = seen.describe(replace(own, worst=sample.frame))
        self.finding = replace(own, end=sample.moment)
        self.evidence += evidence

    def is_over(self, now_ns: int) -> bool:
        start_ns, end_ns = self.finding.start.time_ns, self.finding.end.time_ns
        patience_ns = max(MERGE_GAP_NS, min(_LONGEST_DIP_NS, _DIP_SHARE * (end_ns - start_ns)))
        is_stale = not self.is_reported and now_ns - start_ns > _MAX_AGE_NS
        return is_stale or now_ns - end_ns > patience_ns


@dataclass(slots=True)
class _Check:
    """What the second stage last said."""

    time_ns: int
    first_margin: float
    verdict: Prediction
    has_changed: bool = False  # the picture, since then

    def is_outdated(self, first: Prediction, since_ns: int) -> bool:
        is_old = self.time_ns <= since_ns and self.has_changed
        return is_old or abs(first.margin - self.first_margin) > _RECHECK_DELTA


class StillDetector(Detector):
    kinds = (*SINGLE_FRAME_KINDS, ANOMALY)

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self._candidates: list[_Candidate] = []
        self._last_clean: Frame | None = None
        self._last_ns: int | None = None  # of the last frame that the model saw
        self._margin = 0.0  # of that frame
        self._check: _Check | None = None

    def feed(self, sample: Sample) -> list[Finding]:
        if not sample.is_new:
            self._hold(sample)
        elif sample.prediction:
            self._see(sample, sample.prediction)
        over = [each for each in self._candidates if each.is_over(sample.time_ns)]
        self._candidates = [each for each in self._candidates if each not in over]
        ongoing = [each.finding for each in self._candidates if each.is_reported]
        return _ended(over) + ongoing

    def finish(self) -> list[Finding]:
        return _ended(self._candidates)

    def _see(self, sample: Sample, seen: Prediction) -> None:
        last_ns, self._last_ns, self._margin = self._last_ns, sample.time_ns, 0
        for candidate in self._candidates:
            if candidate.finding.end.time_ns > sample.time_ns:  # a heartbeat ran ahead
                candidate.finding = replace(candidate.finding, end=sample.moment)
        if sample.is_blank or self.profile.kinds_off >= {*SINGLE_FRAME_KINDS, ANOMALY, seen.kind}:
            return
        if last_ns is None:  # a screenshot, or a stream's first frame, has nothing more to go by
            seen, evidence = sample.second_stage() if sample.second_stage else seen, _MIN_EVIDENCE
        else:
            seen = self._judged(sample, seen)
            over = max(0, seen.margin - (_MIN_MARGIN_UNCHANGED if sample.is_still else _MIN_MARGIN))
            evidence = over * min(sample.time_ns - last_ns, _MAX_SAMPLE_GAP_NS) / NS_PER_S
        self._margin = seen.margin
        own = [each for each in self._candidates if each.matches(seen)]
        if not own and seen.margin >= 0:
            own = [_Candidate(self._finding(sample, seen))]
            self._candidates += own
        for candidate in own:
            candidate.extend(sample, seen, evidence)
        if not own:
            self._last_clean = sample.frame

    def _judged(self, sample: Sample, first: Prediction) -> Prediction:
        if self._check and not sample.is_still:
            self._check.has_changed = True
        if sample.second_stage is None or first.margin < WORTH_CHECKING:
            return first
        is_urgent = any(not each.is_reported for each in self._candidates)
        since_ns = sample.time_ns - (_URGENT_CHECK_NS if is_urgent else _CHECK_NS)
        if self._check is None or self._check.is_outdated(first, since_ns):
            self._check = _Check(sample.time_ns, first.margin, sample.second_stage())
        return self._check.verdict

    def _hold(self, sample: Sample) -> None:
        is_doubtful = sample.prediction and sample.prediction.margin >= WORTH_CHECKING
        if sample.prediction and is_doubtful and self._check and self._check.has_changed:
            self._see(replace(sample, is_still=True), sample.prediction)
        for candidate in self._candidates:
            if (end := candidate.finding.end).sequence == sample.frame.sequence:
                held_s = max(0, sample.time_ns - end.time_ns) / NS_PER_S
                candidate.evidence += max(0, self._margin - _MIN_MARGIN_UNCHANGED) * held_s
                candidate.finding = replace(candidate.finding, end=sample.moment)

    def _finding(self, sample: Sample, seen: Prediction) -> Finding:
        found = seen.describe(sample.finding(seen.kind))
        before, context = self._last_clean, sample.frame.context
        return replace(
            found, before=before, context=context, ongoing=True, by_model=True, gradual=True
        )


def _ended(candidates: list[_Candidate]) -> list[Finding]:
    return [replace(each.finding, ongoing=False) for each in candidates if each.is_reported]
