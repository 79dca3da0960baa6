"""What a run tells whoever is watching it. Events come from any of its threads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from glitchwatch.issues import Issue
from glitchwatch.store.folders import Pending
from glitchwatch.store.index import Saved


@dataclass(frozen=True, slots=True)
class Notice:
    text: str  # may quote a sender, so it is not safe to print as it is
    problem: bool = False


@dataclass(frozen=True, slots=True)
class Ended:
    """An incident that was saved while it still lasted is over."""

    saved: Saved


@dataclass(frozen=True, slots=True)
class Lost:
    """A pending incident could not be saved."""

    id: str


@dataclass(frozen=True, slots=True)
class IssueRaised:
    """Follows the Saved of an incident that is a new issue, or that makes one regressed."""

    issue: Issue  # its status says which
    saved: Saved


@dataclass(frozen=True, slots=True)
class Silenced:
    """An incident is saved under a dismissed issue, with no alarm. It may have been pending."""

    id: str
    kind: str
    issue: str


Event: TypeAlias = Notice | Pending | Saved | Ended | Lost | IssueRaised | Silenced
Tell: TypeAlias = Callable[[Event], None]
