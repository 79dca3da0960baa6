"""What a detector says of one frame."""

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
