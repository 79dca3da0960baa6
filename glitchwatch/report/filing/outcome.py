"""What filing did, or would do."""

from dataclasses import dataclass
from typing import Any

CREATED, COMMENTED, UNCHANGED = "created", "commented", "unchanged"
WRITTEN, ANNOUNCED = "written", "announced"


@dataclass(frozen=True, slots=True)
class Filed:
    issue: str
    destination: str
    action: str
    message: str  # a sentence for the user
    key: str | None = None
    url: str | None = None  # the ticket's
    path: str | None = None  # the zip's
    attached: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # what else the user should know
    problem: str | None = None  # the ticket stands, and filing again would finish the job


@dataclass(frozen=True, slots=True)
class Preview:
    issue: str
    destination: str
    message: str
    requests: tuple[dict[str, Any], ...] = ()  # those that change something, with secrets hidden
    files: tuple[dict[str, Any], ...] = ()  # the zip's
