"""What a run tells whoever is watching it. Events come from any of its threads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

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


Event: TypeAlias = Notice | Pending | Saved | Ended | Lost
Tell: TypeAlias = Callable[[Event], None]
