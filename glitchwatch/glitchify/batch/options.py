"""What the user asked to have painted."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import PAPER_KINDS, SINGLE_FRAME_KINDS
from glitchwatch.glitchify.painting import check_choices
from glitchwatch.glitchify.temporal.effects import EFFECTS, longest_s

ONE_FRAME_S = 1e-6  # a glitch gets at least one frame

_CLEAN_GAP_S = 4.0
_LEAD_IN_S = 1.0  # a temporal glitch is seen only against what came before it
# A detector samples on round times. A brief glitch that began on one would be found too easily.
_BRIEF_S, _SCATTER_S = 0.2, 0.4


@dataclass(frozen=True, slots=True)
class PaintOptions:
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
    min_area: float = 0.0
    effects: tuple[str, ...] = ()  # the temporal glitches
    effects_last_s: float | None = None  # each draws its own length unless this is given

    def __post_init__(self) -> None:
        if unknown := set(self.kinds) - set(SINGLE_FRAME_KINDS):
            raise GlitchwatchError(
                f"{min(unknown)!r} is not a kind that can be painted. Choose from: "
                f"{', '.join(SINGLE_FRAME_KINDS + EFFECTS)}, or the groups temporal and all."
            )
        check_choices(SINGLE_FRAME_KINDS[0], self.preset, self.severity)
        if not 0 <= self.min_area <= 1:
            raise GlitchwatchError(f"--min-area {self.min_area} is out of range. Give 0 to 1.")
        if self.per_frame > max(1, len(self.kinds)):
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

    def starts_s(self, video_s: float | None, rng: random.Random) -> Iterator[float]:
        """Unless given, each glitch is near the middle of its period, or of a shorter video."""
        if self.at_s:
            return iter(sorted(self.at_s))
        lengths_s = [longest_s(effect, self.effects_last_s) for effect in self.effects]
        lasts_s = max(lengths_s + [self.lasts_s] * bool(self.kinds))
        period_s = self.every_s or lasts_s + _CLEAN_GAP_S
        room_s = min(period_s, video_s or math.inf, self.duration_s or math.inf)
        first_s = max(0, room_s - lasts_s) / 2
        if self.effects:
            first_s = max(first_s, min(_LEAD_IN_S, room_s / 4))
        scattered = self.effects or self.lasts_s < _BRIEF_S
        scatter_s = min(_SCATTER_S, first_s) if scattered else 0.0
        return (
            first_s + index * period_s + rng.uniform(0, scatter_s) for index in itertools.count()
        )


def parse_kinds(flags: Sequence[str], preset: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The single-frame kinds and the temporal effects that the --kind flags name."""
    painted = PAPER_KINDS if preset == "paper" else SINGLE_FRAME_KINDS
    groups = {"temporal": EFFECTS, "all": painted + EFFECTS}
    words = [word.strip() for flag in flags for word in flag.split(",")]
    named = dict.fromkeys(name for word in words for name in groups.get(word, [word])) or painted
    return tuple(n for n in named if n not in EFFECTS), tuple(n for n in named if n in EFFECTS)
