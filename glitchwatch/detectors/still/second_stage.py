"""Judges a picture again with DINOv2, which knows far more of how scenes look, and is slow.

It both finds glitches that the first stage misses, and excuses scenery that fools it.
"""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydantic import BaseModel

from glitchwatch.core.frame import Pixels
from glitchwatch.core.kinds import BLACK_REGION, SINGLE_FRAME_KINDS, TEARING
from glitchwatch.core.odds import logit, sigmoid
from glitchwatch.core.prediction import Prediction
from glitchwatch.detectors.change.model import NEVER, Logits, heat_of, total
from glitchwatch.detectors.dinov2 import COLUMNS, ROWS, Dinov2
from glitchwatch.detectors.locate import box_around
from glitchwatch.detectors.runtime import open_shipped
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.ignoring import covered, painted_over
from glitchwatch.detectors.still.profiled import Judge
from glitchwatch.motion.view import spread
from glitchwatch.profiles.profile import Profile

SHIPPED = Path(__file__).parents[1] / "models" / "second-stage"
HEAD_FILE, METADATA_KEY = "head.onnx", "glitchwatch.second-stage"
KINDS = tuple(kind for kind in SINGLE_FRAME_KINDS if kind != TEARING)

_MAX_SUPPORT = 1.0  # logits


class Fusion(BaseModel, frozen=True):
    """How the head's logit joins the first stage's margin. It travels in the head's file."""

    format: int = 1
    first_stage: str  # the SHA-256 of the one that it was fitted with
    weight: float  # of the first stage's margin
    threshold: float
    first_alone: float  # from this margin, the first stage needs no help

    def margin(self, first: Any, first_kind: Any, own: Any) -> Any:
        """Art is full of black regions, so on those the head must agree with the first stage."""
        both = own + self.weight * np.minimum(first, _MAX_SUPPORT) - self.threshold
        alone = np.where(first_kind != BLACK_REGION, first - self.first_alone, -np.inf)
        return np.maximum(both, alone)


class SecondStage:
    """Any thread may use it."""

    def __init__(self, folder: Path) -> None:
        self._head, self.backbone = open_shipped(folder / HEAD_FILE), Dinov2(folder)
        stored = self._head.get_modelmeta().custom_metadata_map[METADATA_KEY]
        self.fusion = Fusion.model_validate_json(stored)

    def judge(self, picture: Pixels, first: Prediction, profile: Profile) -> Prediction:
        patches = self.backbone.patches(painted_over(picture, profile.ignored_boxes))
        logits = _wanted(
            self._head.run(["logits"], {"patches": patches[None]})[0][0], first, profile
        )
        best = KINDS[int(np.argmax([total(each) for each in logits]))]
        kind = first.kind if first.glitch else best
        usual = first.margin - profile.threshold_offset(first.kind)
        margin = float(
            self.fusion.margin(usual, first.kind, total(logits))
        ) + profile.threshold_offset(kind)
        score = float(sigmoid(margin + logit(first.threshold)))
        judged = replace(first, glitch=margin >= 0, score=score)
        if first.glitch or margin < 0:
            return judged
        heat = heat_of(logits.max(axis=0))
        scores = {**first.specialists, kind: score}
        return replace(judged, kind=kind, heat=heat, box=box_around(heat), specialists=scores)


@cache
def shipped_stage() -> SecondStage:
    return SecondStage(SHIPPED)


def second_stage_for(ensemble: Ensemble, judge: Judge | None) -> "partial[Prediction] | None":
    """None for another model, or a profile with thresholds: what they were taught must stand."""
    if (judge and judge.thresholds) or ensemble.info.name != "default":
        return None
    if (stage := shipped_stage()).fusion.first_stage != ensemble.sha256:
        return None
    return partial(stage.judge, profile=judge.profile if judge else Profile())


def _wanted(logits: Logits, first: Prediction, profile: Profile) -> Logits:
    """Without the regions and the kinds that the profile takes out."""
    is_off = np.array([kind in profile.kinds_off for kind in KINDS])
    hidden = covered(profile.ignored_boxes, ROWS, COLUMNS) | is_off[logits.argmax(axis=0)]
    if first.hidden is not None:
        hidden |= cv2.resize(first.hidden.astype(np.float32), (COLUMNS, ROWS)) > 0
    return np.where(spread(hidden) | is_off[:, None, None], NEVER, logits)
