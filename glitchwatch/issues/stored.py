"""The stored format of an issue: issues/ID.json. docs/formats.md describes it."""

from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import AwareDatetime, Field

from glitchwatch.store.record import Signature, Stored, read_stored

FORMAT = 2  # format 1 has only decisions in its history

DECIDE, EDIT, MERGE, SPLIT = "decide", "edit", "merge", "split"
NEW, CONFIRMED, DISMISSED, RESOLVED, REGRESSED = STATUSES = (
    "new",
    "confirmed",
    "dismissed",
    "resolved",
    "regressed",
)


def _now() -> datetime:
    return datetime.now().astimezone()


class Change(Stored):
    """One thing that a person did. Its number is its place in the history, which only grows."""

    status: Literal["new", "confirmed", "dismissed", "resolved"]  # afterwards
    time: AwareDatetime = Field(default_factory=_now)
    action: Literal["decide", "edit", "merge", "split"] = "decide"
    undo: bool = False  # it takes back a change with the same action
    undoes: int | None = None  # that change's number. Without one, the latest that stood
    note: str | None = None
    title: str | None = None
    severity: Literal["low", "medium", "high", "critical"] | None = None
    issues: list[str] = Field(default_factory=list)  # those merged in, or a split's other side
    incidents: list[str] = Field(default_factory=list)  # those that a split took from this issue
    # Of a resolution:
    fixed_in: str | None = None
    old_builds: list[str] = Field(default_factory=list)  # those that may still show the bug
    last_run: str | None = None  # which may have been going on


class Attempt(Stored):
    """A request to a tracker that may have been carried out, though no answer came."""

    tracker: str
    project: str
    time: AwareDatetime = Field(default_factory=_now)


class Ticket(Stored):
    tracker: str
    project: str
    key: str
    url: str
    time: AwareDatetime = Field(default_factory=_now)
    incidents: list[str] = Field(default_factory=list)  # the ids of those that it has been told of


class Export(Stored):
    """A zip that was made of the issue."""

    incident: str
    time: AwareDatetime = Field(default_factory=_now)


class Split(Stored):
    """One side of a split that stands. Each of the two issues has its own."""

    issue: str  # the other side
    time: AwareDatetime
    unlike: list[Signature]  # the other side's examples: what is nearer to these is not ours
    # On the side that was split off:
    own: list[Signature] = Field(default_factory=list)  # the examples that it began with
    # On the side that it came from, for an undo:
    claims: dict[str, str] = Field(default_factory=dict)  # by incident, the issue that it named
    withdrawn: dict[str, list[Signature]] = Field(default_factory=dict)  # examples, by part


class IssueRecord(Stored):
    format: int = 1
    id: str
    game: str | None
    aliases: list[str] = Field(default_factory=list)  # other machines' ids, and merged issues'
    history: list[Change] = Field(default_factory=list)
    tickets: list[Ticket] = Field(default_factory=list)
    attempts: list[Attempt] = Field(default_factory=list)
    exports: list[Export] = Field(default_factory=list)
    best: str | None = None  # the incident that someone chose for its ticket
    from_calibration: bool = False  # then its first change is a dismissal that no person made
    # What later incidents are compared with.
    examples: list[Signature] = Field(default_factory=list)
    # Each is kept whole, so that one write merges them and an undo gives them back.
    merged: list["IssueRecord"] = Field(default_factory=list)
    merged_into: str | None = None  # which counts only while that issue holds this one
    splits: list[Split] = Field(default_factory=list)

    @property
    def parts(self) -> list["IssueRecord"]:
        """Itself, and then every issue that was merged into it."""
        return [self, *(part for each in self.merged for part in each.parts)]

    def with_parts(self, changes: Callable[["IssueRecord"], Mapping[str, Any]]) -> Self:
        merged = [each.with_parts(changes) for each in self.merged]
        return self.model_copy(update={**changes(self), "merged": merged})

    def part_named(self, id_: str) -> "IssueRecord":
        """The part that had this id before any merge. Otherwise itself."""
        named = (part for part in reversed(self.parts) if id_ in (part.id, *part.aliases))
        return next(named, self)

    def with_change(self, **fields: Any) -> Self:
        """Its `status` may be left out where it is not a decision."""
        change = Change.model_validate({"status": NEW, **fields})
        status = self.model_copy(update={"history": [*self.history, change]}).decided
        change = change.model_copy(update={"status": status})
        return self.model_copy(update={"history": [*self.history, change]})

    @property
    def active_changes(self) -> dict[int, Change]:
        """The changes that have not been undone, by number."""
        changes: dict[int, Change] = {}
        for number, change in enumerate(self.history):
            if not change.undo:
                changes[number] = change
            elif changes:
                changes.pop(max(changes) if change.undoes is None else change.undoes, None)
        return changes

    @property
    def decisions(self) -> list[Change]:
        """Those that stand. An undecided issue takes a merged one's, but never a dismissal."""
        decisions: list[Change] = []
        for change in self.active_changes.values():
            if change.action == DECIDE:
                decisions.append(change)
            elif change.action == MERGE and (not decisions or decisions[-1].status == NEW):
                parts = {p.decided: p for p in reversed(self.merged) if p.id in change.issues}
                if part := parts.get(CONFIRMED) or parts.get(RESOLVED):
                    decisions += part.decisions
        return decisions

    @property
    def decided(self) -> str:
        decisions = self.decisions if self.history else []
        return decisions[-1].status if decisions else NEW

    @property
    def is_confirmed(self) -> bool:
        """A confirmed bug stays a real one when it is resolved."""
        verdicts = [change.status for change in self.decisions if change.status != RESOLVED]
        if not verdicts and self.decided == RESOLVED:
            return any(part.is_confirmed for part in self.merged)
        return verdicts[-1:] == [CONFIRMED]

    @property
    def is_intended(self) -> bool:
        """Dismissed by a calibration, and neither decided nor merged by a person since."""
        if not self.from_calibration:
            return False
        return [n for n, c in self.active_changes.items() if c.action in (DECIDE, MERGE)] == [0]

    def chosen(self, field: Literal["title", "severity"]) -> str | None:
        """What a person last set: on this issue, or else on one that was merged into it."""
        changes = (c for part in self.parts for c in reversed(part.active_changes.values()))
        return next(filter(None, (getattr(change, field) for change in changes)), None)

    @property
    def lowest_format(self) -> int:
        """A release that would misread the file refuses it, and one that would not still works."""
        plain = all(c.action == DECIDE and not (c.title or c.severity) for c in self.history)
        return 1 if plain and not (self.merged or self.merged_into) else FORMAT

    @classmethod
    def read(cls, path: Path) -> Self:
        return read_stored(cls, path, "issue. Restore it, or delete it and decide again", FORMAT)
