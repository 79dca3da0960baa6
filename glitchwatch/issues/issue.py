"""An issue as people see it: its stored record joined to its incidents."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from glitchwatch.core.kinds import CRASH, MANUAL
from glitchwatch.core.severity import MEDIUM, SEVERITIES
from glitchwatch.issues.builds import has_returned
from glitchwatch.issues.stored import (
    DISMISSED,
    EDIT,
    REGRESSED,
    RESOLVED,
    Attempt,
    Change,
    Export,
    IssueRecord,
    Ticket,
)
from glitchwatch.issues.titles import title
from glitchwatch.store.index import Saved

_CONFIDENT_SCORE = 0.75  # a score


@dataclass(frozen=True, slots=True)
class Issue:
    id: str
    aliases: tuple[str, ...]
    game: str | None
    kind: str  # the commonest among its incidents
    title: str  # may quote the game, so it is not safe to print as it is
    status: str
    severity: str  # as a person set it, or else the highest among its incidents
    chosen_severity: str | None
    incidents: tuple[Saved, ...]  # oldest first, and never none
    best: Saved  # the one to show
    returned: tuple[Saved, ...]  # those that make it regressed
    silenced: tuple[Saved, ...]  # those that came while it was dismissed
    builds: tuple[str, ...]  # in the order in which they were first seen
    first_seen: datetime
    last_seen: datetime
    tickets: tuple[Ticket, ...]
    attempts: tuple[Attempt, ...]
    exports: tuple[Export, ...]
    history: tuple[Change, ...]
    active_changes: tuple[int, ...]  # the numbers in `history` of those that can be undone
    decisions: tuple[Change, ...]  # those that stand
    notes: tuple[Change, ...]  # the changes that stand and have one, merged issues' too
    is_confirmed: bool  # also once it is resolved or regressed
    is_intended: bool  # only a calibration has dismissed it

    @classmethod
    def of(cls, stored: IssueRecord, incidents: Sequence[Saved]) -> Self:
        records = [saved.record for saved in incidents]
        kinds = Counter(record.kind for record in records)
        kind = max(kinds, key=lambda each: (each != MANUAL, kinds[each]))
        resolution = stored.decisions[-1] if stored.decided == RESOLVED else None
        returned = [s for s in incidents if resolution and has_returned(s.record, resolution)]
        best = _best(returned or incidents, kind, stored.best)
        parts, chosen_severity = stored.parts, stored.chosen("severity")
        tickets = {(t.tracker, t.project, t.key): t for part in parts for t in part.tickets}
        notes = (c for part in parts for c in part.active_changes.values() if c.note)
        return cls(
            id=stored.id,
            aliases=tuple(stored.aliases),
            game=stored.game,
            kind=kind,
            title=stored.chosen("title") or _title(kind, incidents, returned, best),
            status=REGRESSED if returned else stored.decided,
            severity=chosen_severity or highest_severity(incidents),
            chosen_severity=chosen_severity,
            incidents=tuple(incidents),
            best=best,
            returned=tuple(returned),
            silenced=_silenced(stored, incidents),
            builds=tuple(dict.fromkeys(record.build for record in records if record.build)),
            first_seen=records[0].wall_time,
            last_seen=records[-1].wall_time,
            tickets=tuple(tickets.values()),
            attempts=tuple(attempt for part in parts for attempt in part.attempts),
            exports=tuple(export for part in parts for export in part.exports),
            history=_history(stored),
            active_changes=tuple(stored.active_changes),
            decisions=tuple(stored.decisions),
            notes=tuple(sorted(notes, key=lambda change: change.time)),
            is_confirmed=stored.is_confirmed,
            is_intended=stored.is_intended,
        )

    def to_fields(self) -> dict[str, Any]:
        names = "id", "aliases", "game", "kind", "title", "status", "severity", "builds"
        return {name: getattr(self, name) for name in names} | {
            "first_seen": self.first_seen.isoformat(timespec="milliseconds"),
            "last_seen": self.last_seen.isoformat(timespec="milliseconds"),
            "incidents": [saved.record.id for saved in self.incidents],
            "silenced": [saved.record.id for saved in self.silenced],
            "folder": str(self.best.folder),
            "tickets": [ticket.model_dump() for ticket in self.tickets],
            "notes": [change.model_dump(include={"time", "note"}) for change in self.notes],
            "history": [change.model_dump() for change in self.history],
        }


def rank(severity: str | None) -> int:
    return SEVERITIES.index(severity if severity in SEVERITIES else MEDIUM)


def highest_severity(incidents: Sequence[Saved]) -> str:
    return SEVERITIES[max(rank(saved.record.severity) for saved in incidents)]


def best_first(incidents: Sequence[Saved], kind: str) -> list[Saved]:
    """The best evidence first. A doubtful incident may be false, however large it is."""

    def sort_key(saved: Saved) -> tuple[bool, bool, bool, int, float]:
        record = saved.record
        has_clip = record.clip_duration_s is not None
        return (
            has_clip,
            record.kind == kind,
            record.score >= _CONFIDENT_SCORE,
            rank(record.severity),
            record.score,
        )

    return sorted(incidents, key=sort_key, reverse=True)


def _best(incidents: Sequence[Saved], kind: str, chosen: str | None = None) -> Saved:
    if found := next((saved for saved in incidents if saved.record.id == chosen), None):
        return found
    ranked = best_first(incidents, kind)
    with_clips = (s for s in ranked if s.record.clip_duration_s is not None)
    return next((s for s in with_clips if (s.folder / "clip.mp4").exists()), ranked[0])


def _title(kind: str, incidents: Sequence[Saved], returned: Sequence[Saved], best: Saved) -> str:
    """A merged issue may hold a crash and a glitch, and is named after one of them."""
    own = [saved for saved in incidents if saved.record.kind == kind]
    if bool(best.record.crash) != (kind == CRASH):
        best = _best([saved for saved in returned if saved.record.kind == kind] or own, kind)
    return title(kind, best.record, [saved.record for saved in own])


def _history(stored: IssueRecord) -> tuple[Change, ...]:
    """A note that was taken back is neither shown nor filed."""
    active = stored.active_changes
    return tuple(
        change.model_copy(update={"note": None})
        if change.action == EDIT and number not in active
        else change
        for number, change in enumerate(stored.history)
    )


def _silenced(stored: IssueRecord, incidents: Sequence[Saved]) -> tuple[Saved, ...]:
    def is_silenced(saved: Saved) -> bool:
        part, time = stored.part_named(saved.record.issue or ""), saved.record.wall_time
        # A calibration's dismissal is written only after the first incident that it silences.
        statuses = [DISMISSED] * part.from_calibration
        statuses += [change.status for change in part.history if change.time < time]
        return statuses[-1:] == [DISMISSED]

    was_dismissed = any(c.status == DISMISSED for part in stored.parts for c in part.history)
    return tuple(filter(is_silenced, incidents)) if was_dismissed else ()
