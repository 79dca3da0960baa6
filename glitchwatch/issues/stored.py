"""The stored format of an issue: issues/ID.json. docs/formats.md describes it."""

from datetime import datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import AwareDatetime, Field

from glitchwatch.store.record import FORMAT, Signature, Stored, read_stored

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
    """One thing that a person decided."""

    status: Literal["new", "confirmed", "dismissed", "resolved"]
    time: AwareDatetime = Field(default_factory=_now)
    undo: bool = False  # it takes back the latest change that stood, which leaves `status`
    note: str | None = None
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


class IssueRecord(Stored):
    format: int = FORMAT
    id: str
    game: str | None
    aliases: list[str] = Field(default_factory=list)  # what other machines called it
    history: list[Change] = Field(default_factory=list)
    tickets: list[Ticket] = Field(default_factory=list)
    attempts: list[Attempt] = Field(default_factory=list)
    # What later incidents are compared with.
    examples: list[Signature] = Field(default_factory=list)

    @property
    def active_changes(self) -> list[Change]:
        """The changes that have not been undone."""
        changes: list[Change] = []
        for change in self.history:
            changes = changes[:-1] if change.undo else [*changes, change]
        return changes

    @property
    def decided(self) -> str:
        active_changes = self.active_changes
        return active_changes[-1].status if active_changes else NEW

    @property
    def is_confirmed(self) -> bool:
        """A confirmed bug stays a real one when it is resolved."""
        verdicts = [change.status for change in self.active_changes if change.status != RESOLVED]
        return verdicts[-1:] == [CONFIRMED]

    @classmethod
    def read(cls, path: Path) -> Self:
        return read_stored(cls, path, "issue. Restore it, or delete it and decide again")
