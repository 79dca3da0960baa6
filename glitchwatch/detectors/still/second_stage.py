"""Judges a picture again with DINOv2, which knows far more of how scenes look, and is slow.

It both finds glitches that the first stage misses, and excuses scenery that fools it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from glitchwatch.core.device import Device
from glitchwatch.core.frame import Pixels
from glitchwatch.core.kinds import BLACK_REGION, SINGLE_FRAME_KINDS, TEARING
from glitchwatch.core.odds import logit, sigmoid
from glitchwatch.core.prediction import Prediction
from glitchwatch.detectors import dinov2
from glitchwatch.detectors.change.model import NEVER, Logits, heat_of, total
from glitchwatch.detectors.dinov2 import COLUMNS, ROWS, Dinov2
from glitchwatch.detectors.locate import box_around
from glitchwatch.detectors.runtime import Arrays, open_shipped
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.gpu_front_end import probe_picture
from glitchwatch.detectors.still.graph import Graph
from glitchwatch.detectors.still.ignoring import covered, painted_over
from glitchwatch.detectors.still.precision import Probe, open_gpu_session
from glitchwatch.detectors.still.profiled import Judge
from glitchwatch.detectors.still.rewrites import dequantised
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

    def logits(self, picture: Pixels) -> Logits:
        patches = self.backbone.patches(picture)
        return np.asarray(self._head.run(["logits"], {"patches": patches[None]})[0][0])

    def judge(self, picture: Pixels, first: Prediction, profile: Profile) -> Prediction:
        logits = _wanted(self.logits(painted_over(picture, profile.ignored_boxes)), first, profile)
        best = KINDS[int(np.argmax([total(each) for each in logits]))]
        kind = first.kind if first.glitch else best
        usual = first.margin - profile.threshold_offset(first.kind)
        margin = float(
            self.fusion.margin(usual, first.kind, total(logits))
        ) + profile.threshold_offset(kind)
        score = float(sigmoid(margin + logit(first.threshold)))
        judged = replace(first, glitch=margin >= 0, score=score, heats=_mean_heats(first, logits))
        if first.glitch or margin < 0:
            return judged
        heat = heat_of(logits.max(axis=0))
        scores = {**first.specialists, kind: score}
        return replace(judged, kind=kind, heat=heat, box=box_around(heat), specialists=scores)


class GpuSecondStage(SecondStage):
    """Judges on the CPU while the GPU is lost. Its `backbone` is always the CPU's."""

    def __init__(self, folder: Path, device: Device, warn: Callable[[str], None]) -> None:
        """`warn` is told why, the first time that the GPU fails."""
        super().__init__(folder)
        self._warn, self._has_warned = warn, False
        picture, on_cpu = probe_picture(dinov2.SIZE[::-1]), super().logits
        inputs = dinov2.inputs_for(picture)
        probe = Probe(inputs, ["logits"], lambda: {"logits": on_cpu(picture)[None]}, _by_kind)
        self.gpu = open_gpu_session(gpu_model(folder), probe, device)

    def logits(self, picture: Pixels) -> Logits:
        if outputs := self.gpu.run(["logits"], dinov2.inputs_for(picture)):
            return np.asarray(outputs["logits"][0])
        if not self._has_warned:
            self._has_warned = True
            self._warn(
                f"The second stage runs on the CPU for now: {self.gpu.device} failed "
                f"({self.gpu.cause}). It goes back by itself when it can."
            )
        return super().logits(picture)


def gpu_model(folder: Path) -> bytes:
    """DINOv2 and the head as one graph, in float32."""
    graph = Graph(dequantised((folder / dinov2.FILE).read_bytes()))
    graph.feed((folder / HEAD_FILE).read_bytes())
    return graph.serialized()


def _by_kind(outputs: Arrays) -> NDArray[np.float64]:
    return np.array([total(each) for each in outputs["logits"][0]])


@cache
def shipped_stage() -> SecondStage:
    return SecondStage(SHIPPED)


def second_stage_for(ensemble: Ensemble, judge: Judge | None) -> "partial[Prediction] | None":
    """None for another model, or a profile with thresholds: what they were taught must stand."""
    if (judge and judge.thresholds) or ensemble.info.name != "default":
        return None
    if (stage := shipped_stage()).fusion.first_stage != ensemble.sha256:
        return None
    if ensemble.gpu:
        stage = GpuSecondStage(SHIPPED, ensemble.gpu.device, ensemble.fallback_reasons.append)
    return partial(stage.judge, profile=judge.profile if judge else Profile())


def _mean_heats(first: Prediction, logits: Logits) -> dict[str, NDArray[np.float32]]:
    """Of both stages, on the first's grid."""
    odds = np.exp(logits.astype(np.float64))
    own = dict(zip(KINDS, odds / (1 + odds.sum(axis=0)), strict=True))
    return {
        kind: np.asarray((heat + cv2.resize(own.get(kind, heat), heat.shape[::-1])) / 2, np.float32)
        for kind, heat in first.heats.items()
    }


def _wanted(logits: Logits, first: Prediction, profile: Profile) -> Logits:
    """Without the regions and the kinds that the profile takes out."""
    is_off = np.array([kind in profile.kinds_off for kind in KINDS])
    hidden = covered(profile.ignored_boxes, ROWS, COLUMNS) | is_off[logits.argmax(axis=0)]
    if first.hidden is not None:
        hidden |= cv2.resize(first.hidden.astype(np.float32), (COLUMNS, ROWS)) > 0
    return np.where(spread(hidden) | is_off[:, None, None], NEVER, logits)
