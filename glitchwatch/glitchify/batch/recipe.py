"""What the user asked to have painted."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.glitchify.painting import check_choices

_CLEAN_GAP_S = 4.0


@dataclass(frozen=True, slots=True)
class Recipe:
    kinds: tuple[str, ...] = SINGLE_FRAME_KINDS
    per_frame: int = 1
    copies: int = 1
    seed: int = 0
    preset: str = "wide"
    severity: float | None = None
    masks: bool = True
    lasts_s: float = 1.0
    every_s: float | None = None
    at_s: tuple[float, ...] = ()
    duration_s: float | None = None
    lossless: bool = False

    def __post_init__(self) -> None:
        for kind in self.kinds:
            check_choices(kind, self.preset, self.severity)
        if self.per_frame > len(self.kinds):
            raise GlitchwatchError(
                f"--per-frame {self.per_frame} needs that many different kinds, and there are "
                f"{len(self.kinds)} to choose from. Lower it, or add to --kind."
            )
        if self.at_s and self.every_s:
            raise GlitchwatchError("--at and --every both say when to paint. Give only one.")
        gaps_s = [later - earlier for earlier, later in itertools.pairwise(sorted(self.at_s))]
        if round(gap_s := min(gaps_s, default=self.every_s or math.inf), 6) < self.lasts_s:
            raise GlitchwatchError(
                f"Glitches that last {self.lasts_s:g} s cannot start {gap_s:g} s apart. "
                "Shorten --lasts, or use --per-frame for several at once."
            )

    def starts_s(self, video_s: float | None) -> Iterator[float]:
        """Unless given, each glitch is in the middle of its period, or of a shorter video."""
        if self.at_s:
            return iter(sorted(self.at_s))
        period_s = self.every_s or self.lasts_s + _CLEAN_GAP_S
        room_s = min(period_s, video_s or math.inf, self.duration_s or math.inf)
        first_s = max(0, room_s - self.lasts_s) / 2
        return (first_s + index * period_s for index in itertools.count())
