"""Makes incidents of one stream's findings, so that one event is one incident."""

import itertools
from collections.abc import Hashable
from dataclasses import replace

from glitchwatch.core.finding import MERGE_GAP_NS, Finding
from glitchwatch.core.frame import NS_PER_S, Frame, Moment
from glitchwatch.core.incident import EVIDENCE_NS, Incident
from glitchwatch.core.kinds import BLACK_SCREEN, FLASH, FLICKER, FREEZE, HITCH, MANUAL, TEARING
from glitchwatch.core.severity import severity
from glitchwatch.core.state import level_of

_TOGETHER_NS = 3 * NS_PER_S // 10
_EARLY_NS = 2 * NS_PER_S
_SAME_PLACE = 0.3
_SPECK = 0.03  # of the picture
_FAR_LARGER = 3.0  # times
_STALLS = FREEZE, HITCH, BLACK_SCREEN
_SIDE_EFFECTS = FLASH, FLICKER, TEARING  # which a fault in a moving scene may also cause
_NAMING_ORDER = BLACK_SCREEN, FREEZE, FLICKER


class Tracker:
    """Each method returns the incidents that it opened, changed or ended."""

    def __init__(self, is_screenshot: bool = False) -> None:
        self._is_screenshot = is_screenshot
        self.numbers = itertools.count()
        self._tracks: list[_OpenIncident] = []

    def feed(self, finding: Finding) -> list[Incident]:
        if self._is_screenshot:  # nothing says that its glitch ever went away
            finding = replace(finding, ongoing=True)
        track = next((each for each in self._tracks if finding.key in each.findings), None)
        if track is None:
            matching = (each for each in reversed(self._tracks) if each.is_same_event(finding))
            track = next(matching, None)
        if track is None:
            track = _OpenIncident(_incident_of(next(self.numbers), finding))
            self._tracks.append(track)
        track.add(finding)
        return [track.incident]

    def advance(self, time_ns: int) -> list[Incident]:
        """Every finding up to this time has been fed."""
        over = [track for track in self._tracks if track.is_over(time_ns)]
        self._tracks = [track for track in self._tracks if track not in over]
        return [replace(track.incident, ongoing=False) for track in over]

    def finish(self) -> list[Incident]:
        tracks, self._tracks = self._tracks, []
        return [replace(track.incident, ongoing=False) for track in tracks]

    def manual(self, frame: Frame, before: Frame | None = None) -> Incident:
        """An incident on a person's word. It leaves the open ones alone."""
        finding = Finding(MANUAL, 1.0, Moment.of(frame), Moment.of(frame), frame, before)
        return replace(_incident_of(next(self.numbers), finding), ongoing=False)


def _incident_of(number: int, finding: Finding) -> Incident:
    return Incident(
        number=number,
        kind=finding.kind,
        kinds=(finding.kind,),
        score=finding.score,
        severity=severity(finding.kind, finding.box.area, None),
        start=finding.start,
        end=finding.end,
        ongoing=True,
        context=(finding.worst.context if finding.context is None else finding.context),
        finding=replace(finding, before=None),
        before=finding.before,
    )


class _OpenIncident:
    """An open incident, and the findings that may still bear on it."""

    def __init__(self, incident: Incident) -> None:
        self.incident = incident
        self.findings: dict[Hashable, Finding] = {}
        self._lead: Finding | None = None
        self._is_final = False

    def is_over(self, time_ns: int) -> bool:
        ongoing = any(finding.ongoing for finding in self.findings.values())
        return not ongoing and time_ns - self.incident.end.time_ns > MERGE_GAP_NS

    def is_same_event(self, new: Finding) -> bool:
        if new.stands_alone or self.incident.finding.stands_alone:
            return False  # or a missing HUD would hide the black screen that caused it
        age_ns = new.start.time_ns - self.incident.start.time_ns
        if abs(age_ns) <= _TOGETHER_NS:
            return True
        if self._would_hide(new):
            return False
        return any(_belongs_with(new, old, age_ns < _EARLY_NS) for old in self.findings.values())

    def add(self, finding: Finding) -> None:
        self.findings[finding.key] = finding
        end = max((each.end for each in self.findings.values()), key=lambda at: at.time_ns)
        self.incident = replace(self.incident, end=end)
        if not self._is_final:
            self._update_lead(finding)
        self._is_final |= end.time_ns - self.incident.start.time_ns > EVIDENCE_NS
        self.findings = {  # each holds frames, and a flicker may go on for hours
            key: each
            for key, each in self.findings.items()
            if each.ongoing or end.time_ns - each.end.time_ns <= MERGE_GAP_NS
        }
        for key in [key for key, each in self.findings.items() if not each.ongoing][:-2]:
            if self.findings[key].end is not end:
                del self.findings[key]

    def _would_hide(self, new: Finding) -> bool:
        """Whether the incident's level, picture or clip would say nothing of the finding."""
        own = self.incident.finding
        if level_of(new.context or new.worst.context) != level_of(self.incident.context):
            return True
        if self._is_final:
            return new.kind != own.kind or new.box.overlap(own.box) < _SAME_PLACE
        return new.box.area > _FAR_LARGER * own.box.area and not new.box.overlap(own.box)

    def _update_lead(self, new: Finding) -> None:
        so_far, lead = self.incident, self._lead
        if lead is None or lead.key == new.key or _naming_priority(new) > _naming_priority(lead):
            self._lead = lead = new
        if new.start.time_ns < so_far.start.time_ns:
            so_far = replace(so_far, start=new.start, before=new.before or so_far.before)
        kind, length_s = lead.kind, (so_far.end.time_ns - so_far.start.time_ns) / NS_PER_S
        unseen_end = not length_s and lead.ongoing
        self.incident = replace(
            so_far,
            kind=kind,
            kinds=tuple(dict.fromkeys((kind, *so_far.kinds, new.kind))),
            score=max(so_far.score, new.score),
            severity=severity(kind, lead.box.area, None if unseen_end else length_s),
            finding=replace(lead, before=None),
        )


def _naming_priority(finding: Finding) -> tuple[int, int, float]:
    """A black screen, freeze or flicker names an incident first, and then what lasted."""
    kind = finding.kind
    rank = len(_NAMING_ORDER) - _NAMING_ORDER.index(kind) if kind in _NAMING_ORDER else 0
    lasted = finding.end.time_ns - finding.start.time_ns > _TOGETHER_NS and kind != HITCH
    surer = finding.by_model == (lasted or kind == TEARING)
    return rank, 2 * lasted + surer, finding.score


def _belongs_with(new: Finding, old: Finding, is_early: bool) -> bool:
    gap_ns = max(new.start.time_ns - old.end.time_ns, old.start.time_ns - new.end.time_ns)
    if gap_ns > MERGE_GAP_NS and not old.ongoing:
        return False
    kinds = new.kind, old.kind
    if any(kind in _STALLS for kind in kinds):
        both_hitches = kinds == (HITCH, HITCH)
        in_black = kinds[1] == BLACK_SCREEN and gap_ns <= _TOGETHER_NS
        return both_hitches or in_black
    overlap = new.box.overlap(old.box)
    if is_early and gap_ns <= _TOGETHER_NS and new.box.area <= _SPECK < old.box.area:
        return True  # a speck elsewhere is usually the same fault on another surface
    if kinds[0] == kinds[1]:
        return overlap > 0 or gap_ns >= 0 or not new.by_model
    if is_early and gap_ns <= _TOGETHER_NS and any(kind in _SIDE_EFFECTS for kind in kinds):
        return True
    if is_early:
        return overlap > 0
    # One that appears at once on top of another is a glitch of its own, and needs its own clip.
    return overlap >= _SAME_PLACE and (new.gradual or not new.by_model)
