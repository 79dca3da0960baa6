"""Fits thresholds and a memory to footage of one game that is meant to be clean."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import ANOMALY
from glitchwatch.core.odds import logit, sigmoid
from glitchwatch.detectors.calibration.anomaly import Anomaly, limits_for, strangeness
from glitchwatch.detectors.calibration.memory import Look, remember
from glitchwatch.detectors.still.evidence import Evidence
from glitchwatch.detectors.still.model_file import ModelInfo
from glitchwatch.detectors.still.profiled import COMBINER, Judge, own_thresholds
from glitchwatch.profiles.profile import Profile

FEWEST_SHOTS = 4

_STRETCHES = 4  # of a source that holds most of the footage
_MOST_FOLDS = 8
_APART_S = 3.0  # closer frames of one source are much the same picture

# Chosen on the validation games. All are in the combiner's logits.
_BLATANT = 3.0
_MARGIN = 1.0
_MOST_LOWERING = 0.5  # footage cannot speak for the levels that it lacks
_USUAL_SHARE = 0.99


@dataclass(frozen=True, slots=True, eq=False)
class Shot:
    source: str  # a video, a stream, or a folder of screenshots
    name: str  # for messages: the source, or the screenshot
    time_s: float | None
    evidence: Evidence
    look: Look | None


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    thresholds: Mapping[str, float]
    anomaly: Anomaly | None
    learned: Sequence[Shot]
    left_out: Mapping[Shot, str]  # those that look glitched, each with the kind
    doubtful: Mapping[Shot, str]  # those learned although they look so, or like no other


def fit(shots: Sequence[Shot], info: ModelInfo, profile: Profile, trust: bool = False) -> Fit:
    """`shots` are in order within each source. With `trust`, none is left out."""
    _check_enough(shots)
    # Sensitivity is applied on top of a calibration, so it must not be fitted into one.
    judge = Judge(info, Profile(profile.ignored, kinds_off=profile.kinds_off))
    verdicts = {shot: judge.strongest(shot.evidence) for shot in shots}
    flagged = {shot: info.kinds[best] for shot, (margin, best) in verdicts.items() if margin >= 0}
    blatant = set() if trust else {shot for shot in flagged if verdicts[shot][0] >= _BLATANT}
    # A faint alarm is the game's own style if the frame is like the others, or if most raise one.
    on_trial = set(flagged)
    if trust or len(shots) - len(flagged) < max(FEWEST_SHOTS, len(shots) / 2):
        on_trial = blatant
    sound = [shot for shot in shots if shot not in on_trial]
    _check_sound(sound, Counter(flagged[shot] for shot in on_trial))
    anomaly, strange = _fit_anomaly(sound)
    left_out = {
        shot: kind
        for shot, kind in flagged.items()
        if shot in blatant or (shot in on_trial and _is_strange(shot, anomaly))
    }
    learned = [shot for shot in shots if shot not in left_out]
    doubts = dict.fromkeys(strange, ANOMALY) | flagged
    doubtful = {shot: doubts[shot] for shot in learned if shot in doubts}
    return Fit(_thresholds(learned, info), anomaly, learned, left_out, doubtful)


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


def _is_strange(shot: Shot, anomaly: Anomaly | None) -> bool:
    if anomaly is None or shot.look is None:
        return False
    return anomaly.judge(shot.look, shot.evidence, backed=True)[0] >= 0


def _fit_anomaly(shots: Sequence[Shot]) -> tuple[Anomaly | None, list[Shot]]:
    """With the shots that the rest of the footage would have flagged."""
    if shots[0].look is None:
        return None, []
    folds = held_out_folds(shots)
    memory, novelty = remember([[s.look for s in fold if s.look is not None] for fold in folds])
    ordered = list(itertools.chain(*folds))
    scores = {s: strangeness(n, s.evidence) for s, n in zip(ordered, novelty, strict=True)}
    apart = [shot for fold in folds for shot in _apart(fold, shots)]
    limits = limits_for([scores[s] for s in (apart if len(apart) >= FEWEST_SHOTS else shots)])
    return Anomaly(memory, limits), [s for s in shots if np.greater(scores[s], limits).any()]


def held_out_folds(shots: Sequence[Shot]) -> list[list[Shot]]:
    """Whole sources, since the next level will be as new as one of these is to the others."""
    sources: dict[str, list[Shot]] = {}
    for shot in shots:
        sources.setdefault(shot.source, []).append(shot)
    folds: list[list[Shot]] = []
    for own in sources.values():
        # Held out whole, it would be measured against next to nothing.
        parts = min(len(own), _STRETCHES) if len(own) > 0.8 * len(shots) else 1
        folds += [own[len(own) * n // parts : len(own) * (n + 1) // parts] for n in range(parts)]
    while len(folds) > _MOST_FOLDS:
        at = min(range(len(folds) - 1), key=lambda n: len(folds[n]) + len(folds[n + 1]))
        folds[at : at + 2] = [folds[at] + folds[at + 1]]
    return folds


def _apart(fold: Sequence[Shot], shots: Sequence[Shot]) -> list[Shot]:
    """Those with no neighbour in time in another fold."""
    inside = set(fold)
    others = [(s.source, s.time_s) for s in shots if s not in inside and s.time_s is not None]
    return [
        shot
        for shot in fold
        if shot.time_s is None
        or not any(s == shot.source and abs(t - shot.time_s) < _APART_S for s, t in others)
    ]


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
