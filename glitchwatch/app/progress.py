"""What the window shows of a playtest."""

from dataclasses import dataclass
from enum import Enum, auto


class Phase(Enum):
    STARTING = auto()
    WATCHING = auto()
    FINISHING = auto()
    ENDED = auto()


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    problem: bool = False


@dataclass(slots=True)
class Progress:
    """The playtest's thread writes it, and the window's reads it."""

    phase: Phase = Phase.STARTING
    status: Line = Line("The first start can take a minute.")
    lines: tuple[Line, ...] = ()
    run_id: str | None = None  # once there is a run to triage
    failure: str | None = None

    def add(self, text: str, problem: bool = False) -> None:
        self.lines = (*self.lines[-199:], Line(text, problem))
