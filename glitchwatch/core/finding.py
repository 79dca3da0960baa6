"""What a detector says of one frame."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels


class Box(NamedTuple):
    """Edges as fractions of the picture."""

    left: float
    top: float
    right: float
    bottom: float

    def slices(self, height: int, width: int) -> tuple[slice, slice]:
        """The rows and columns of such a grid that the box touches."""
        return _span(self.top, self.bottom, height), _span(self.left, self.right, width)


def _span(start: float, end: float, size: int) -> slice:
    # 0.55 * 180 is a hair over 99, which must not take in another row.
    first = min(math.floor(round(start * size, 6)), size - 1)
    return slice(first, max(first + 1, math.ceil(round(end * size, 6))))


WHOLE_PICTURE = Box(0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True, slots=True, eq=False)
class Finding:
    """Clean frames get one too: `glitch` is false, and `kind` is merely the likeliest."""

    glitch: bool
    score: float  # the combiner's, from 0 to 1
    kind: str
    box: Box
    specialists: Mapping[str, float]  # each kind's own score
    heat: NDArray[np.float32] | None = None  # a coarse 0 to 1 map of `kind` over the picture


class Detector(Protocol):
    def examine(self, pictures: Sequence[Pixels]) -> list[Finding]:
        """Judge RGB pictures of any sizes, each alone. A failure raises; it is never 'clean'."""
        ...
