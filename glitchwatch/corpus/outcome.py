"""What came of one part of a long job, which goes on whether or not the part failed."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Outcome:
    subject: str
    text: str
    failed: bool = False
