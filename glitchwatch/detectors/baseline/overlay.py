"""A frame with a view laid over it, and the cells in which their pixels differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.box import Box
from glitchwatch.core.channels import difference
from glitchwatch.core.frame import Pixels
from glitchwatch.detectors.baseline.alignment import SIZE, follow
from glitchwatch.detectors.baseline.cells import GRID
from glitchwatch.detectors.baseline.route import Place
from glitchwatch.detectors.baseline.video_colours import with_like_colours
from glitchwatch.detectors.still.ignoring import covered, painted_over

_UNLIKE = 9.0  # levels of 255, on average over a cell: more than compression and grain


@dataclass(frozen=True, slots=True, eq=False)
class Overlay:
    """Where the view ends, the frame's own pixels fill it in, so that no edge shows."""

    new: Pixels
    old: Pixels
    usable: NDArray[np.bool_]  # the cells that both show, and no profile ignores

    @classmethod
    def of(cls, place: Place, ignored: Sequence[Box]) -> Self:
        size = place.picture.shape[1], place.picture.shape[0]
        overlap = place.alignment.overlap.astype(np.float32)
        new, old = with_like_colours(place.picture, place.lined_up(cv2.BORDER_REPLICATE))
        old = np.where(cv2.resize(overlap, size)[..., None] > 0.5, old, new)
        inside = cv2.resize(overlap, GRID, interpolation=cv2.INTER_AREA) > 0.7
        usable = (inside & ~covered(ignored, *GRID[::-1])).ravel()
        return cls(painted_over(new, ignored), painted_over(old, ignored), usable)

    def unlike(self) -> NDArray[np.bool_]:
        """What has only moved a little is moved back first."""
        now, then = (
            cv2.GaussianBlur(cv2.resize(each, SIZE, interpolation=cv2.INTER_AREA), (0, 0), 0.8)
            for each in (self.new, self.old)
        )
        places = follow(*(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (now, then)))
        moved = cv2.remap(then, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        levels = np.minimum(*(_pooled(difference(now, each)) for each in (then, moved)))
        return np.asarray(self.usable & (levels >= _UNLIKE))


def _pooled(levels: Any) -> Any:
    return cv2.resize(levels.astype(np.float32), GRID, interpolation=cv2.INTER_AREA).ravel()
