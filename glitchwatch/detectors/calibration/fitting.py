"""Fits thresholds to footage of one game that is meant to be clean."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.odds import logit, sigmoid
from glitchwatch.detectors.still.evidence import Evidence
from glitchwatch.detectors.still.model_file import ModelInfo
from glitchwatch.detectors.still.profiled import COMBINER, Judge, own_thresholds
from glitchwatch.profiles.profile import Profile

FEWEST_SHOTS = 4

# Chosen on the validation games. All are in the combiner's logits.
_BLATANT = 3.0
_MARGIN = 1.0
_MOST_LOWERING = 0.5  # footage cannot speak for the levels that it lacks
_USUAL_SHARE = 0.99


@dataclass(frozen=True, slots=True, eq=False)
class Shot:
    source: str  # a video, a stream or a screenshot
    time_s: float | None
    evidence: Evidence


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    thresholds: Mapping[str, float]
    learned: Sequence[Shot]
    left_out: Mapping[Shot, str]  # those that look blatantly glitched, each with the kind
    doubtful: Mapping[Shot, str]  # those learned although the model flags them


def fit(shots: Sequence[Shot], info: ModelInfo, profile: Profile, trust: bool = False) -> Fit:
    """A faint alarm is taken for the game's own style. With `trust`, so is a blatant one."""
    _check_enough(shots)
    # Sensitivity is applied on top of a calibration, so it must not be fitted into one.
    judge = Judge(info, Profile(profile.ignored, kinds_off=profile.kinds_off))
    verdicts = {shot: judge.strongest(shot.evidence) for shot in shots}
    flagged = {shot: info.kinds[best] for shot, (margin, best) in verdicts.items() if margin >= 0}
    blatant = {shot: kind for shot, kind in flagged.items() if verdicts[shot][0] >= _BLATANT}
    left_out = {} if trust else blatant
    learned = [shot for shot in shots if shot not in left_out]
    _check_sound(learned, Counter(left_out.values()))
    doubtful = {shot: flagged[shot] for shot in learned if shot in flagged}
    return Fit(_thresholds(learned, info), learned, left_out, doubtful)


def _check_enough(shots: Sequence[Shot]) -> None:
    if len(shots) < FEWEST_SHOTS:
        raise GlitchwatchError(
            f"Calibrating takes at least {FEWEST_SHOTS} different pictures, and the footage has "
            f"{len(shots)}. Give ten seconds or more of play. The profile was not changed."
        )


def _check_sound(sound: Sequence[Shot], kinds: Counter[str]) -> None:
    if len(sound) < FEWEST_SHOTS:
        raise GlitchwatchError(
            f"Nearly all of the footage looks glitched, mostly like {kinds.most_common(1)[0][0]}. "
            "Give clean play or, if the game is meant to look so, add --trust. The profile was not "
            "changed."
        )


def _thresholds(shots: Sequence[Shot], info: ModelInfo) -> dict[str, float]:
    """Clear of this game's clean scores, and never far below the model's own."""
    scores = np.array([[*shot.evidence.specialists, shot.evidence.score] for shot in shots])
    gains = np.array([*(info.gains or [1] * len(info.kinds)), 1])
    lowest = np.append(own_thresholds(info) - _MOST_LOWERING / gains[:-1], logit(info.threshold))
    usual = np.quantile(scores, _USUAL_SHARE, axis=0, method="higher")
    chances = sigmoid(np.maximum(usual + _MARGIN / gains, lowest))
    return dict(zip((*info.kinds, COMBINER), map(_rounded, chances.tolist()), strict=True))


def _rounded(chance: float) -> float:
    """To three digits of whichever is smaller, it or what it lacks of 1."""
    return round(chance, 2 - math.floor(math.log10(max(min(chance, 1 - chance), 1e-9))))
