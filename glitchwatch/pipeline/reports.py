"""Makes incidents of what game code reports, and few of them however often it does."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame, Moment
from glitchwatch.core.incident import Incident
from glitchwatch.core.kinds import REPORT

TOO_MANY = "Too many different reports"
FIRST_TITLES = 16  # of each severity, so that minor reports cannot crowd out a grave one

_NEW_TITLE_NS = 300 * NS_PER_S  # makes room for one more
# The quiet that ends a title's first incident, its second, and so on. Hooks repeat once a second.
_MERGE_GAPS_S = 3, 15, 60, 600
_FRAME_WAIT_NS = NS_PER_S // 2  # for the frame that was being drawn, or read back
_UPDATE_NS = 10 * NS_PER_S  # each update rewrites the incident's files
_NO_PICTURE = Frame(np.zeros((0, 0, 3), np.uint8), 0, 0)

_Key = tuple[str, str]  # title and severity


@dataclass(frozen=True, slots=True)
class Report:
    title: str
    severity: str
    moment: Moment  # its sequence is that of the frame that follows it
    context: Mapping[str, Any]


@dataclass(slots=True)
class _OpenReport:
    first: Report
    last: Moment
    merge_gap_ns: int
    incident: Incident | None = None  # as last given out. None while it waits for its frame


class ReportTracker:
    def __init__(self, numbers: Iterator[int]) -> None:
        """`numbers` is shared with whatever else makes incidents of the stream."""
        self._numbers = numbers
        self._open: dict[_Key, _OpenReport] = {}
        self._incidents: Counter[_Key] = Counter()
        self._room: dict[str, tuple[float, int]] = {}  # by severity: for how many titles, and when

    def add(self, report: Report) -> bool:
        """Whether it begins an incident, which `advance` or `finish` will give."""
        is_known = (report.title, report.severity) in self._incidents
        if not (is_known or self._take_room(report)):
            report = replace(report, title=TOO_MANY)
        key = report.title, report.severity
        if known := self._open.get(key):
            known.last = max(known.last, report.moment, key=lambda moment: moment.time_ns)
            return False
        gap_s = _MERGE_GAPS_S[min(self._incidents[key], len(_MERGE_GAPS_S) - 1)]
        self._open[key] = _OpenReport(report, report.moment, gap_s * NS_PER_S)
        self._incidents[key] += 1
        return True

    def advance(self, time_ns: int, latest: Frame) -> list[Incident]:
        """The incidents that have opened, grown or ended by this time."""
        changed = []
        for key, each in list(self._open.items()):
            if time_ns - each.last.time_ns > each.merge_gap_ns:
                changed.append(self._describe(self._open.pop(key), latest, ongoing=False))
            elif _has_news(each, time_ns, latest):
                each.incident = self._describe(each, latest, ongoing=True)
                changed.append(each.incident)
        return changed

    def finish(self, latest: Frame | None) -> list[Incident]:
        """With no frame, an incident's picture is empty."""
        ended, self._open = self._open.values(), {}
        return [self._describe(each, latest or _NO_PICTURE, ongoing=False) for each in ended]

    def _take_room(self, report: Report) -> bool:
        """A token bucket."""
        room, then_ns = self._room.get(report.severity, (FIRST_TITLES, 0))
        now_ns = max(then_ns, report.moment.time_ns)
        room = min(FIRST_TITLES, room + (now_ns - then_ns) / _NEW_TITLE_NS)
        self._room[report.severity] = room - (room >= 1), now_ns
        return room >= 1

    def _describe(self, report: _OpenReport, latest: Frame, ongoing: bool) -> Incident:
        incident = report.incident or _incident_of(next(self._numbers), report.first, latest)
        sequence = max(incident.start.sequence, min(report.last.sequence, latest.sequence))
        return replace(incident, end=Moment(report.last.time_ns, sequence), ongoing=ongoing)


def _has_news(report: _OpenReport, time_ns: int, latest: Frame) -> bool:
    if report.incident:
        return report.last.time_ns - report.incident.end.time_ns >= _UPDATE_NS
    moment = report.first.moment
    return latest.sequence >= moment.sequence or time_ns - moment.time_ns > _FRAME_WAIT_NS


def _incident_of(number: int, report: Report, frame: Frame) -> Incident:
    start = Moment(report.moment.time_ns, frame.sequence)
    return Incident(
        number=number,
        kind=REPORT,
        kinds=(REPORT,),
        score=1.0,
        severity=report.severity,
        start=start,
        end=start,
        ongoing=True,
        context=report.context,
        finding=Finding(REPORT, 1.0, start, start, frame),
        before=None,
        title=report.title,
    )
