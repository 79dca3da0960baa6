"""What the window shows of a playtest, and the updates that its process sends."""

from collections import deque
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

_LINES_KEPT = 200


class Phase(Enum):
    STARTING = auto()
    WATCHING = auto()
    FINISHING = auto()
    ENDED = auto()


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    problem: bool = False


@dataclass(frozen=True, slots=True)
class Status:
    phase: Phase
    line: Line
    run_id: str


@dataclass(frozen=True, slots=True)
class Failure:
    text: str


Update: TypeAlias = Line | Status | Failure


class Progress:
    def __init__(self) -> None:
        self.phase = Phase.STARTING
        self.status = Line("This can take a minute. Then this window makes way for the game.")
        self.lines: deque[Line] = deque(maxlen=_LINES_KEPT)
        self.run_id: str | None = None  # once there is a run to triage
        self.failure: str | None = None

    def apply(self, update: Update) -> None:
        match update:
            case Line():
                self.lines.append(update)
            case Status():
                self.phase, self.status, self.run_id = update.phase, update.line, update.run_id
            case Failure():
                self.failure = update.text
