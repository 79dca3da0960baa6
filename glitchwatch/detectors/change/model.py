"""The two shipped networks of the change detector, and the limits that were fitted to them."""

from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from glitchwatch.core.frame import Pixels
from glitchwatch.core.odds import sigmoid
from glitchwatch.detectors.change.cells import Cells, matched
from glitchwatch.detectors.runtime import open_shipped

Logits: TypeAlias = NDArray[np.float32]
"""One for each cell of a grid."""

NEVER = np.float32(-15)  # the logit of a cell that is ruled out
SHIPPED = Path(__file__).parents[1] / "models" / "change"
GATE_FILE, PAIR_FILE, METADATA_KEY = "gate.onnx", "pair.onnx", "glitchwatch.change"

_COLD = 0.25


class Limits(BaseModel, frozen=True):
    """All in logits. docs/detection.md explains them."""

    format: int = 1
    features: str  # names the still model's features that the pair network was trained on
    weights: tuple[float, float, float]  # of the gate, the pair network and the still model's rise
    gate: float  # from which a change is examined
    least_pair: float  # the pair network is far too sure that a glitch unlike its examples is none
    least_margin: float  # of the still model's; under it, all pictures look equally clean
    least_onset: float  # a weaker one is forgotten, or any strong recovery could be paired with it
    flash: float  # for the mean of an onset and a recovery, a frame or two apart
    recovered: float  # for the two, further apart
    lasting: float  # for an onset alone
    flicker: float  # for the sum of its swings


class ChangeModel:
    """Small enough for the CPU. Any thread may use it."""

    def __init__(self, folder: Path) -> None:
        self._gate, self._pair = (open_shipped(folder / name) for name in (GATE_FILE, PAIR_FILE))
        stored = self._pair.get_modelmeta().custom_metadata_map[METADATA_KEY]
        self.limits = Limits.model_validate_json(stored)

    def gate(self, planes: Pixels, window: Pixels) -> Logits:
        """Of an onset, a recovery and a flicker."""
        batch = {"planes": planes[None], "window": window[None]}
        return _logits(self._gate, batch)

    def broken(self, cells: Cells, reference: Cells) -> Logits:
        """Where a frame is a broken version of the reference."""
        nearest, likeness = matched(cells, reference)
        inputs = {"cells": cells, "matches": reference[nearest], "likeness": likeness}
        batch = {name: np.asarray(array)[None] for name, array in inputs.items()}
        return _logits(self._pair, batch).squeeze(0)


def _logits(session: Any, batch: dict[str, Any]) -> Logits:
    return np.asarray(session.run(["logits"], batch)[0][0])


@cache
def shipped_model() -> ChangeModel:
    return ChangeModel(SHIPPED)


def total(logits: Logits) -> float:
    """The whole picture's logit."""
    peak = logits.max()
    return float(peak + np.log(np.exp(logits - peak).sum()))


def heat_of(logits: Logits) -> NDArray[np.float32]:
    """From 0 to 1, with the likeliest cell at 1."""
    odds = sigmoid(logits.clip(-30, 30))
    heat = odds / odds.max()
    return np.asarray(heat * (heat >= _COLD), np.float32)
