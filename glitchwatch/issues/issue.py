"""An issue as people see it: its stored record joined to its incidents."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from glitchwatch.core.severity import MEDIUM, SEVERITIES
from glitchwatch.issues.builds import has_returned
from glitchwatch.issues.stored import (
    REGRESSED,
    RESOLVED,
    Attempt,
    Change,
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
    severity: str  # the highest among its incidents
    incidents: tuple[Saved, ...]  # oldest first, and never none
    best: Saved  # the one to show
    returned: tuple[Saved, ...]  # those that make it regressed
    builds: tuple[str, ...]  # in the order in which they were first seen
    first_seen: datetime
    last_seen: datetime
    tickets: tuple[Ticket, ...]
    attempts: tuple[Attempt, ...]
    history: tuple[Change, ...]
    is_confirmed: bool  # also once it is resolved or regressed
    can_undo: bool

    @classmethod
    def of(cls, stored: IssueRecord, incidents: Sequence[Saved]) -> Self:
        records = [saved.record for saved in incidents]
        ((kind, _),) = Counter(record.kind for record in records).most_common(1)
        resolution = stored.active_changes[-1] if stored.decided == RESOLVED else None
        returned = [s for s in incidents if resolution and has_returned(s.record, resolution)]
        best = _best(returned or incidents, kind)
        return cls(
            id=stored.id,
            aliases=tuple(stored.aliases),
            game=stored.game,
            kind=kind,
            title=title(kind, best.record, records),
            status=REGRESSED if returned else stored.decided,
            severity=SEVERITIES[max(rank(record.severity) for record in records)],
            incidents=tuple(incidents),
            best=best,
            returned=tuple(returned),
            builds=tuple(dict.fromkeys(record.build for record in records if record.build)),
            first_seen=records[0].wall_time,
            last_seen=records[-1].wall_time,
            tickets=tuple(stored.tickets),
            attempts=tuple(stored.attempts),
            history=tuple(stored.history),
            is_confirmed=stored.is_confirmed,
            can_undo=bool(stored.active_changes),
        )

    def to_fields(self) -> dict[str, Any]:
        names = "id", "aliases", "game", "kind", "title", "status", "severity", "builds"
        return {name: getattr(self, name) for name in names} | {
            "first_seen": self.first_seen.isoformat(timespec="milliseconds"),
            "last_seen": self.last_seen.isoformat(timespec="milliseconds"),
            "incidents": [saved.record.id for saved in self.incidents],
            "folder": str(self.best.folder),
            "tickets": [ticket.model_dump() for ticket in self.tickets],
            "history": [change.model_dump() for change in self.history],
        }


def rank(severity: str | None) -> int:
    return SEVERITIES.index(severity if severity in SEVERITIES else MEDIUM)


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


def _best(incidents: Sequence[Saved], kind: str) -> Saved:
    ranked = best_first(incidents, kind)
    with_clips = (s for s in ranked if s.record.clip_duration_s is not None)
    return next((s for s in with_clips if (s.folder / "clip.mp4").exists()), ranked[0])
