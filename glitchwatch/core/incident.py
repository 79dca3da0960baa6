"""One glitch, from its first frame to its last, with the evidence for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame, Moment

# After this, only an incident's end changes, so that it can be published while it lasts.
EVIDENCE_NS = 10 * NS_PER_S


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
    finding: Finding  # the one that names it
    before: Frame | None  # the last clean frame, if the stream had one
    title: str | None = None  # of a report

    @property
    def worst(self) -> Frame:
        return self.finding.worst

    @property
    def has_picture(self) -> bool:
        """A game may report, and end, before it has drawn anything."""
        return all(self.worst.size)
