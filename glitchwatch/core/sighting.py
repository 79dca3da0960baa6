"""One detector's account of one event. The tracker makes incidents of these."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.incident import Moment

# At five looks a second this bridges a dip of 1 s, and parts glitches that are 1.5 s apart.
DIP_NS = 5 * NS_PER_S // 4


@dataclass(frozen=True, slots=True, eq=False)
class Sighting:
    """A later one with the same `key` supersedes it."""

    key: Hashable
    start: Moment
    end: Moment
    ongoing: bool
    worst: Frame
    finding: Finding  # of the worst frame; it gives the kind
    before: Frame | None
    context: Mapping[str, Any] | None = None  # at the start, if not the worst frame's
    by_model: bool = False
    gradual: bool = False  # it came into view, rather than appeared
