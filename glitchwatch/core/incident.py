"""One glitch, from its first frame to its last, with the evidence for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame

# After this, only an incident's end changes, so that it can be published while it lasts.
EVIDENCE_NS = 10 * NS_PER_S


@dataclass(frozen=True, slots=True)
class Moment:
    """Names a frame without holding its pixels."""

    time_ns: int
    sequence: int

    @classmethod
    def of(cls, frame: Frame) -> Self:
        return cls(frame.time_ns, frame.sequence)


@dataclass(frozen=True, slots=True)
class Marker:
    """An event that the engine declared."""

    name: str
    time_ns: int
    sequence: int  # of the frame that follows it
    data: Mapping[str, Any]

    def precedes(self, moment: Moment) -> bool:
        return self.sequence <= moment.sequence or self.time_ns <= moment.time_ns


@dataclass(frozen=True, slots=True, eq=False)
class Incident:
    """What is known so far. A later Incident with the same `number` supersedes it."""

    number: int  # counts within one stream
    kind: str
    kinds: tuple[str, ...]  # all that fired on it, its own first
    score: float
    severity: str
    start: Moment
    end: Moment  # the last time at which the glitch was known to be on show
    ongoing: bool
    context: Mapping[str, Any]  # the engine's, at the start
    worst: Frame
    finding: Finding  # of the worst frame
    before: Frame | None  # the last clean frame, if the stream had one


def is_brief(first: Moment, after: Moment) -> bool:
    """One or two frames of the game, which at a high rate of capture are several."""
    is_few = after.sequence - first.sequence <= 2
    return after.time_ns - first.time_ns <= (NS_PER_S // 4 if is_few else 11 * NS_PER_S // 100)
