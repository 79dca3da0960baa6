"""One temporal glitch, from its first frame to its label."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels
from glitchwatch.core.kinds import FLASH, FLICKER
from glitchwatch.glitchify.temporal.history import has_moved, thumbnail

_ROUNDING_S = 0.001  # Matroska keeps times in milliseconds
_LONGEST_UNSEEN_S = 0.5  # what came back after longer would be a second glitch
_FLASH_FRAMES = 2


@dataclass(frozen=True, slots=True, eq=False)
class GlitchedFrame:
    pixels: Pixels | None  # None: the stream has no frame at this time
    area: float = 0.0  # the share of the picture that is noticeably wrong
    mask: NDArray[np.bool_] | None = None  # None where the glitch has no place


Effect: TypeAlias = Callable[[Pixels], GlitchedFrame | None]
"""Takes the source's pictures in turn. Gives None for one that stays as it is."""


@dataclass(frozen=True, slots=True)
class EpisodeLabel:
    """What is known of a glitch once it is over."""

    kind: str
    form: str
    start_s: float
    end_s: float
    area: float  # the largest in any frame


class Episode:
    """Call `show` on each picture until `is_over`, and then `finish`."""

    def __init__(
        self,
        kind: str,
        form: str,
        apply: Effect,
        start_s: float,
        length_s: float,
        max_frames: float = math.inf,
    ) -> None:
        self.kind, self.form, self.start_s = kind, form, start_s
        self.end_s = start_s + length_s
        self._apply, self._frames_left = apply, max_frames
        self._seen_s: float | None = None
        self._area, self._wrong_frames, self._showing = 0.0, 0, False

    def is_over(self, time_s: float) -> bool:
        if self._seen_s is None:
            return False
        lapsed = time_s - self._seen_s > _LONGEST_UNSEEN_S and not self._showing
        return lapsed or self._frames_left <= 0 or time_s + _ROUNDING_S >= self.end_s

    def show(self, picture: Pixels, time_s: float) -> GlitchedFrame | None:
        shown = self._apply(picture)
        self._frames_left -= 1
        self._wrong_frames += shown is not None
        self._showing = shown is not None
        if shown:
            self._seen_s, self._area = time_s, max(self._area, shown.area)
        return shown

    def finish(self, picture: Pixels | None, time_s: float) -> EpisodeLabel | None:
        """Takes the first picture after the glitch, if there is one."""
        if self._seen_s is None:
            return None
        cut_short = self.kind == FLICKER and self._wrong_frames <= _FLASH_FRAMES
        kind = FLASH if cut_short else self.kind
        return EpisodeLabel(kind, self.form, self.start_s, self._seen_s, round(self._area, 4))


class Stall(Episode):
    """The first picture stays on show: as repeated frames, or as a gap in the timestamps."""

    def __init__(self, kind: str, held: Pixels, gap: bool, start_s: float, length_s: float) -> None:
        super().__init__(kind, "gap" if gap else "repeat", self._hold, start_s, length_s)
        self._held, self._gap = held, gap

    def _hold(self, _picture: Pixels) -> GlitchedFrame:
        is_first = self._seen_s is None
        return GlitchedFrame(None if self._gap and not is_first else self._held, 1.0)

    def finish(self, picture: Pixels | None, time_s: float) -> EpisodeLabel | None:
        """Nobody can see the stall of a scene that has itself come to rest."""
        if picture is None or not has_moved(thumbnail(self._held), thumbnail(picture)):
            return None
        return EpisodeLabel(self.kind, self.form, self.start_s, time_s, 1.0)
