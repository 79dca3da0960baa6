"""A model as a game's profile has it: its regions, kinds, sensitivity and calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.box import WHOLE_PICTURE
from glitchwatch.core.frame import Pixels
from glitchwatch.core.odds import logit, sigmoid
from glitchwatch.core.prediction import Prediction
from glitchwatch.detectors.locate import box_around
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.evidence import Evidence, evidence_of
from glitchwatch.detectors.still.ignoring import painted_over
from glitchwatch.detectors.still.model_file import ModelInfo
from glitchwatch.profiles.profile import Profile

COMBINER = "combiner"  # its key among a calibration's thresholds

_NEVER = -50.0


@dataclass(frozen=True, slots=True, eq=False)
class Sight:
    """One picture, as the model saw it through a profile."""

    evidence: Evidence
    heat: NDArray[np.float32] | None
    features: tuple[NDArray[Any], NDArray[Any]] | None = None


def see(ensemble: Ensemble, profile: Profile, pictures: Sequence[Pixels]) -> list[Sight]:
    shown = [painted_over(picture, profile.ignored_boxes) for picture in pictures]
    return [
        Sight(evidence_of(reading, ensemble.info, profile), reading.heat, reading.features)
        for reading in ensemble.read(shown)
    ]


def own_thresholds(info: ModelInfo) -> NDArray[np.float64]:
    """The logit at which each specialist would alone make the combiner flag a frame."""
    if not info.gains:
        return np.zeros(len(info.kinds))
    return np.asarray((logit(info.threshold) - np.array(info.offsets)) / info.gains)


@dataclass(frozen=True, slots=True, eq=False)
class Judge:
    info: ModelInfo
    profile: Profile
    thresholds: Mapping[str, float] = field(default_factory=dict)  # only ever this model's

    def prediction(self, sight: Sight) -> Prediction:
        evidence = sight.evidence
        margin, best = self.strongest(evidence)
        kind, heat = self.info.kinds[best], None
        heats: dict[str, NDArray[np.float32]] = {}
        if sight.heat is not None and evidence.hidden is not None:
            shown = sight.heat * ~evidence.hidden
            heat, heats = shown[best], dict(zip(self.info.kinds, shown, strict=True))
        specialists = dict(
            zip(self.info.kinds, sigmoid(evidence.specialists).tolist(), strict=True)
        )
        return Prediction(
            glitch=margin >= 0,
            score=float(sigmoid(margin + logit(self.info.threshold))),
            kind=kind,
            box=WHOLE_PICTURE if heat is None else box_around(heat),
            specialists={k: v for k, v in specialists.items() if k not in self.profile.kinds_off},
            heat=heat,
            heats=heats,
            threshold=self.info.threshold,
            features=sight.features,
            features_name=self.info.features if sight.features else None,
            hidden=evidence.hidden,
        )

    def strongest(self, evidence: Evidence) -> tuple[float, int]:
        """By how many logits the model flags the frame, and the index of the kind that it names."""
        kinds = self.info.kinds
        on = np.array([kind not in self.profile.kinds_off for kind in kinds])
        if not on.any():
            return _NEVER, 0
        threshold_offset = np.array([self.profile.threshold_offset(kind) for kind in kinds])
        margins = np.where(on, self._margins(evidence) + threshold_offset, -np.inf)
        rivals = margins >= 0 if margins.max() >= 0 else on
        best = int(np.where(rivals, evidence.specialists, -np.inf).argmax())
        margin = float(margins.max())
        if evidence.score_holds:
            threshold = logit(self.thresholds.get(COMBINER, self.info.threshold))
            margin = max(margin, float(evidence.score - threshold + threshold_offset[best]))
        return margin, best

    def _margins(self, evidence: Evidence) -> NDArray[np.float64]:
        limits = [
            logit(self.thresholds[kind]) if kind in self.thresholds else own
            for kind, own in zip(self.info.kinds, own_thresholds(self.info), strict=True)
        ]
        margins = evidence.specialists - np.array(limits)
        if self.info.gains:
            return np.asarray(margins * self.info.gains)
        # What a specialist is worth alone is unknown, so the combiner must agree with it.
        return np.asarray(np.minimum(margins, evidence.score - logit(self.info.threshold)))


@dataclass(frozen=True, slots=True)
class ProfiledModel:
    """A `Model`."""

    ensemble: Ensemble
    judge: Judge

    def examine(self, pictures: Sequence[Pixels]) -> list[Prediction]:
        sights = see(self.ensemble, self.judge.profile, pictures)
        return [self.judge.prediction(sight) for sight in sights]
