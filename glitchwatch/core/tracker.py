"""Merges one stream's findings over time, so that one glitch is one incident."""

import itertools
from collections import defaultdict
from dataclasses import replace

from glitchwatch.core.finding import WHOLE_PICTURE, Box, Finding
from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.incident import Incident, Moment
from glitchwatch.core.kinds import MANUAL

# After this, only an incident's end changes, so that it can be published while it lasts.
EVIDENCE_NS = 10 * NS_PER_S

# At five looks a second this bridges a dip of 1 s, and parts glitches that are 1.5 s apart.
_DIP_NS = 5 * NS_PER_S // 4
_LONGEST_DIP_NS = 5 * NS_PER_S
_DIP_SHARE_OF_LENGTH = 0.1  # a glitch of a minute has earned more patience than one of a frame
_NEAR_MISS_SHARE = 0.7  # of the weakest flagged score: the glitch is probably still there
_SAMPLING_SLACK_NS = NS_PER_S // 2


class Tracker:
    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._open: _Track | None = None
        self._last_clean: Frame | None = None

    def feed(self, frame: Frame, finding: Finding) -> list[Incident]:
        """Take the next examined frame. Returns the incidents that it opened, changed or ended."""
        if not finding.glitch:
            self._last_clean = frame
            ended = self._open is not None and self._open.ends_with(frame, finding)
            return self.finish() if ended else []
        if self._open and self._open.resembles(frame, finding):
            return [self._open.extend(frame, finding)]
        closed = self.finish()
        self._open = _Track(self._first_sight(frame, finding))
        return [*closed, self._open.incident]

    def hold(self, time_ns: int) -> list[Incident]:
        """The frame last fed was still on show at this time."""
        if self._open is None:
            return []
        if self._open.showing:
            return [self._open.last_until(time_ns)]
        return self.finish() if self._open.is_over(time_ns) else []

    def finish(self) -> list[Incident]:
        track, self._open = self._open, None
        return [replace(track.incident, ongoing=False)] if track else []

    def manual(self, frame: Frame) -> Incident:
        """An incident on a person's word. It leaves the open incident alone."""
        finding = Finding(True, 1.0, MANUAL, WHOLE_PICTURE, {})
        return replace(self._first_sight(frame, finding), ongoing=False)

    def _first_sight(self, frame: Frame, finding: Finding) -> Incident:
        moment = Moment(frame.time_ns, frame.sequence)
        return Incident(
            number=next(self._numbers),
            kind=finding.kind,
            score=finding.score,
            start=moment,
            end=moment,
            ongoing=True,
            context=frame.context,
            worst=frame,
            finding=finding,
            before=self._last_clean,
        )


class _Track:
    """An open incident, and what decides whether it goes on."""

    def __init__(self, incident: Incident) -> None:
        self.incident = incident
        self.showing = True  # the latest examined frame was flagged
        self._votes = defaultdict(float, {incident.kind: incident.score})
        self._latest = incident.finding
        self._weakest = incident.score
        self._near_miss_ns = incident.start.time_ns

    def resembles(self, frame: Frame, finding: Finding) -> bool:
        """Whether a flagged frame shows this glitch rather than a new one."""
        gap_ns = frame.time_ns - self.incident.end.time_ns
        same_kind = finding.kind in (self.incident.kind, self._latest.kind)
        if self.showing:  # nothing clean was seen in between, however long that was
            return same_kind or gap_ns <= _DIP_NS
        if same_kind:
            return not self.is_over(frame.time_ns - _SAMPLING_SLACK_NS)
        same_place = _overlap(finding.box, self._latest.box)
        return gap_ns <= (_DIP_NS if same_place else _SAMPLING_SLACK_NS)

    def extend(self, frame: Frame, finding: Finding) -> Incident:
        self.showing, self._latest = True, finding
        self._weakest = min(self._weakest, finding.score)
        self.incident = replace(self.incident, end=Moment(frame.time_ns, frame.sequence))
        if frame.time_ns - self.incident.start.time_ns <= EVIDENCE_NS:
            self._weigh(frame, finding)
        return self.incident

    def last_until(self, time_ns: int) -> Incident:
        self.incident = replace(self.incident, end=Moment(time_ns, self.incident.end.sequence))
        return self.incident

    def ends_with(self, frame: Frame, finding: Finding) -> bool:
        """Take a clean frame, and say whether the glitch is over."""
        self.showing = False
        if frame.time_ns < self.incident.end.time_ns:  # a heartbeat's clock ran ahead
            self.last_until(frame.time_ns)
        near_miss = finding.score >= self._weakest * _NEAR_MISS_SHARE
        if near_miss and finding.kind == self.incident.kind:
            self._near_miss_ns = frame.time_ns
        return self.is_over(frame.time_ns)

    def is_over(self, time_ns: int) -> bool:
        start_ns, end_ns = self.incident.start.time_ns, self.incident.end.time_ns
        patience_ns = max(_DIP_NS, (end_ns - start_ns) * _DIP_SHARE_OF_LENGTH)
        quiet_ns = time_ns - max(end_ns, self._near_miss_ns)
        return quiet_ns > patience_ns or time_ns - end_ns > _LONGEST_DIP_NS

    def _weigh(self, frame: Frame, finding: Finding) -> None:
        self._votes[finding.kind] += finding.score
        kind = max(self._votes, key=self._votes.__getitem__)
        so_far = replace(self.incident, kind=kind, score=max(self.incident.score, finding.score))
        # The saved frame should show the kind that the incident is named after.
        worst = so_far.finding
        if (finding.kind == kind, finding.score) > (worst.kind == kind, worst.score):
            so_far = replace(so_far, worst=frame, finding=finding)
        self.incident = so_far


def _overlap(a: Box, b: Box) -> bool:
    return a.left < b.right and b.left < a.right and a.top < b.bottom and b.top < a.bottom
