"""From a corpus to the second stage's two files. Each step is kept, so a run resumes."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from glitchwatch.core.device import Device
from glitchwatch.corpus.manifest import Corpus
from glitchwatch.detectors import dinov2
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.second_stage import HEAD_FILE, METADATA_KEY, Fusion
from glitchwatch.evaluate.plan import threshold_half
from glitchwatch.train.default.data import require_games
from glitchwatch.train.dinov2 import export_backbone
from glitchwatch.train.heads.fit import fit, scores
from glitchwatch.train.heads.layers import CLEAN
from glitchwatch.train.heads.work import folder_for, say
from glitchwatch.train.second_stage.network import Head
from glitchwatch.train.second_stage.shards import (
    Describer,
    PatchBank,
    for_threshold,
    for_training,
    for_validation,
)
from glitchwatch.train.tracing import export_logits

STEPS = 1000  # with twice as many, it grows too sure of art that it has not seen
WEIGHT = 0.5  # of the first stage; chosen on the validation games
# Of clean pictures, at most. That is under the 2% aimed at, since these sets choose the thresholds.
FLAGGED, FLAGGED_BY_FIRST = 0.01, 0.005

_THRESHOLDS = np.arange(0, 400) / 20  # logits


@dataclass(frozen=True, slots=True)
class Settings:
    seed: int
    effort: float
    threshold_pictures: Path | None


def train_second_stage(corpus: Corpus, out: Path, work: Path, settings: Settings) -> None:
    require_games(corpus)
    shots = threshold_half(settings.threshold_pictures)[0] if settings.threshold_pictures else []
    seed, effort = settings.seed, settings.effort
    work = folder_for(work, seed, effort, corpus.split("train"), corpus.pictures)
    if not (work / dinov2.FILE).exists():
        export_backbone(work / dinov2.FILE)
    backbone, first = dinov2.Dinov2(work), Ensemble(device=Device.CPU)
    # An unreadable picture should stop the run now, not after the training.
    judged = Describer(backbone, folder_for(work, first.sha256, corpus.split("validation"), shots))
    sets = for_validation(corpus), for_threshold(shots)
    held_out = [PatchBank(judged.shards(each, first)) for each in sets if each]
    examples = Describer(backbone, work / "examples")
    bank = PatchBank(examples.shards(for_training(corpus, seed, effort)))
    torch.manual_seed(seed)
    fit(head := Head(), bank, max(2, round(STEPS * effort)), work / "head.pt")
    fusion = _fusion(head, held_out, first.sha256)
    metadata = {METADATA_KEY: fusion.model_dump_json()}
    export_logits(head, bank.batch([0]).inputs, metadata, out / HEAD_FILE)
    shutil.copyfile(work / dinov2.FILE, out / dinov2.FILE)


def _fusion(head: Head, held_out: list[PatchBank], first_stage: str) -> Fusion:
    """With the lowest thresholds at which no set has more than its share flagged."""
    stages = [(_both_stages(head, bank), bank.labels == CLEAN) for bank in held_out]

    def lowest(name: str, share: float) -> Fusion:
        tried = (fusion.model_copy(update={name: float(limit)}) for limit in _THRESHOLDS)
        for each in tried:
            if all((each.margin(*both)[clean] >= 0).mean() <= share for both, clean in stages):
                break
        return each

    fusion = Fusion(first_stage=first_stage, weight=WEIGHT, threshold=np.inf, first_alone=0)
    fusion = lowest("first_alone", FLAGGED_BY_FIRST)
    fusion = lowest("threshold", FLAGGED)
    flagged, is_fault = fusion.margin(*stages[0][0]) >= 0, ~stages[0][1]
    say(
        f"Validation games: {flagged[is_fault].sum()} of {is_fault.sum()} glitches found, "
        f"{flagged[~is_fault].sum()} of {(~is_fault).sum()} clean frames flagged."
    )
    return fusion


def _both_stages(head: Head, bank: PatchBank) -> tuple[Any, Any, Any]:
    margins, kinds = (
        np.concatenate([s[name] for s in bank.shards]) for name in ("margins", "kinds")
    )
    own = np.logaddexp.reduce(scores(head, bank, range(len(bank.labels))), axis=1)
    return margins, kinds, own
