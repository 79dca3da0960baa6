"""Runs a studio's detector, so that no fault of its own can stop a run or pass for clean."""

import traceback
from collections.abc import Callable, Iterable
from dataclasses import replace

from glitchwatch.core.box import Box
from glitchwatch.core.errors import DetectorError, GlitchwatchError, explain
from glitchwatch.core.finding import MERGE_GAP_NS, Finding
from glitchwatch.core.frame import Frame, Moment
from glitchwatch.core.odds import logit, sigmoid
from glitchwatch.core.state import level_of
from glitchwatch.detectors.contract import Detector, Sample
from glitchwatch.profiles.profile import Profile
from glitchwatch.system.watchdog import Hung, Watchdog

HUNG_S = 10.0


class Plugin(Detector):
    """Applies the profile to its findings, and joins those of one kind that follow each other."""

    def __init__(self, profile: Profile, detector: type[Detector]) -> None:
        super().__init__(profile)
        self._type = detector
        self._detector: Detector | None = None
        self._watchdog = Watchdog(detector.__name__)
        self._skipped: Sample | None = None  # the latest, if it was an extra one
        self._open: dict[str, Finding] = {}
        self._clean: dict[str, Frame] = {}  # the last frame without each kind

    def feed(self, sample: Sample) -> list[Finding]:
        skipped, self._skipped = self._skipped, sample if sample.is_extra else None
        if sample.is_extra:
            return list(self._open.values())
        if skipped and not sample.is_new:  # the stream has paused on it
            sample = replace(sample, is_new=True)
        pixels = sample.frame.pixels.view()
        pixels.flags.writeable = False  # the clip and the other detectors share them
        frame = replace(sample.frame, picture=pixels)
        public = Sample(frame, sample.time_ns, sample.is_new, sample.state)
        found = self._call(lambda detector: detector.feed(public))
        for kind in {*self._type.kinds} - {finding.kind for finding in found}:
            self._clean[kind] = sample.frame
        ended = self._join(found)
        since_ns = sample.time_ns - MERGE_GAP_NS
        over = [kind for kind, own in self._open.items() if own.end.time_ns < since_ns]
        return [*ended, *map(self._end, over), *self._open.values()]

    def finish(self) -> list[Finding]:
        try:
            last = self.feed(replace(self._skipped, is_extra=False)) if self._skipped else []
            ended = [each for each in last if not each.ongoing]
            ended += self._join(self._call(lambda detector: detector.finish()))
        finally:
            self._watchdog.close()
        return [*ended, *map(self._end, list(self._open))]

    def _join(self, findings: Iterable[Finding]) -> list[Finding]:
        """Returns those that these have ended."""
        ended = []
        for new in sorted(findings, key=lambda finding: finding.start.time_ns):
            old = self._open.get(new.kind)
            if old and _follows(new, old):
                worse = new if new.score > old.score else old
                end = max(old.end, new.end, key=lambda moment: moment.time_ns)
                new = replace(worse, start=old.start, end=end, before=old.before)
            else:
                ended += [self._end(new.kind)] if old else []
                clean = self._clean.get(new.kind)
                new = replace(
                    new, before=clean if clean and clean.time_ns < new.start.time_ns else None
                )
            self._open[new.kind] = replace(new, ongoing=True)
        return ended

    def _end(self, kind: str) -> Finding:
        return replace(self._open.pop(kind), ongoing=False)

    def _call(self, method: Callable[[Detector], Iterable[Finding]]) -> list[Finding]:
        def call() -> list[Finding]:
            try:
                if self._detector is None:
                    self._detector = self._type(self.profile)
                return [self._checked(each) for each in method(self._detector) or ()]
            except BaseException as error:  # even sys.exit
                raise GlitchwatchError(explain(error) + self._place_of(error)) from error

        try:
            found = self._watchdog.call(call, HUNG_S)
        except (Hung, GlitchwatchError) as error:
            cause = f"it took over {HUNG_S:g} s" if isinstance(error, Hung) else error
            raise DetectorError(
                f"The detector {self._type.__module__}:{self._type.__name__} failed: {cause}. "
                "Frames that it fails on count as not examined. Fix it, or switch its kinds off "
                "in a profile."
            ) from error
        return [each for each in found if each.score >= 0.5 and self._is_on(each.kind)]

    def _place_of(self, error: BaseException) -> str:
        own = [
            f", at {frame.f_code.co_filename}:{line}"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__") == self._type.__module__
        ]
        return own[-1] if own else ""

    def _is_on(self, kind: str) -> bool:
        return kind not in self.profile.kinds_off

    def _checked(self, finding: Finding) -> Finding:
        """With the profile's sensitivity in its score."""
        if not (isinstance(finding, Finding) and isinstance(finding.start, Moment)):
            raise GlitchwatchError(f"it gave a {type(finding).__name__}, not `sample.finding(...)`")
        if finding.kind not in self._type.kinds:
            raise GlitchwatchError(f"it reported {finding.kind!r}, which is not in its `kinds`")
        if not 0 <= finding.score <= 1:
            raise GlitchwatchError("it gave a score that is not from 0 to 1")
        box = Box(*map(float, finding.box))
        if not (0 <= box.left < box.right <= 1 and 0 <= box.top < box.bottom <= 1):
            raise GlitchwatchError("it gave a box that is not fractions: left, top, right, bottom")
        score = float(sigmoid(logit(finding.score) + self.profile.threshold_offset(finding.kind)))
        return replace(finding, score=score, box=box, specialists={finding.kind: score})


def _follows(new: Finding, old: Finding) -> bool:
    is_next = old.start.time_ns <= new.start.time_ns <= old.end.time_ns + MERGE_GAP_NS
    return is_next and level_of(new.worst.context) == level_of(old.worst.context)
