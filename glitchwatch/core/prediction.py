"""What the still model says of one picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.box import Box
from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import Pixels
from glitchwatch.core.odds import SUREST_FLOAT32, logit


@dataclass(frozen=True, slots=True, eq=False)
class Prediction:
    """Clean frames get one too: `glitch` is false, and `kind` is merely the likeliest."""

    glitch: bool
    score: float  # the combiner's, from 0 to 1
    kind: str
    box: Box
    specialists: Mapping[str, float]  # each kind's own score
    heat: NDArray[np.float32] | None = None  # a coarse 0 to 1 map of `kind` over the picture
    heats: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)  # of each kind
    threshold: float = 0.5  # the score from which a frame alone is a glitch
    features: tuple[NDArray[Any], NDArray[Any]] | None = None  # the model's middle and deep ones
    features_name: str | None = None
    hidden: NDArray[np.bool_] | None = None  # the cells that a profile takes out

    @property
    def margin(self) -> float:
        """By how many logits the score is over the threshold."""
        score, threshold = logit((self.score, self.threshold), SUREST_FLOAT32)
        return float(score - threshold)

    def describe(self, finding: Finding) -> Finding:
        """The finding, with this kind, score and place."""
        named = replace(finding, kind=self.kind, score=self.score, specialists=self.specialists)
        return replace(named, box=self.box, heat=self.heat)


class Model(Protocol):
    def examine(self, pictures: Sequence[Pixels]) -> list[Prediction]:
        """Judge RGB pictures of any sizes, each alone. A failure raises; it is never 'clean'."""
        ...
