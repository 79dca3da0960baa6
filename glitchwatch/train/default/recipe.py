"""From a corpus to the default model's file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.corpus.manifest import Corpus
from glitchwatch.detectors.still.model_file import ModelInfo
from glitchwatch.train.default import data, labels
from glitchwatch.train.default.backbone import FEATURES, pretrained_backbone
from glitchwatch.train.default.combine import (
    fit_combiner,
    set_floor,
    set_threshold,
    specialist_logits,
)
from glitchwatch.train.default.fit import Phase
from glitchwatch.train.default.network import Combiner, Specialists, WholeModel
from glitchwatch.train.default.onnx_file import export
from glitchwatch.train.default.shards import Batch, Shards
from glitchwatch.train.default.workspace import open_workspace

VERSION = "3"
THRESHOLD = 0.5

# Under the 2% and 3% aimed at on other games, since these sets chose the threshold.
_VALIDATION_FLAGGED, _SCREENSHOTS_FLAGGED = 0.0125, 0.015
# Each phase with the rounds of examples that it reads, and then its rounds of hard ones.
_SCHEDULE = (
    ((0,), (), Phase(steps=3000, batch=24, rates=(4e-3, 4e-3), windows=True)),
    ((1, 2), (), Phase(steps=8000, batch=24, rates=(4e-3, 8e-4), windows=True)),
    ((3, 4), (), Phase(steps=7000, batch=24, rates=(2.5e-3, 6e-4), windows=True)),
    ((3, 5), (), Phase(steps=2400, batch=12, rates=(8e-4, 0), windows=False)),
    ((6,), (7,), Phase(3200, 12, (5e-4, 0), windows=False, folded=True, share_of_change=0.75)),
)


@dataclass(frozen=True, slots=True)
class Settings:
    seed: int = 0
    effort: float = 1.0  # scales the examples drawn and the steps taken
    threshold_pictures: Path | None = None


def train_default(corpus: Corpus, out: Path, work: Path, settings: Settings) -> None:
    data.require_games(corpus)
    screenshots, screenshot_games = (
        data.threshold_batches(settings.threshold_pictures)
        if settings.threshold_pictures
        else ([], [])
    )
    backbone = pretrained_backbone()
    torch.manual_seed(settings.seed)
    network = Specialists()
    with open_workspace(work, settings.seed, backbone) as workspace:
        # An unreadable picture should stop the run now, not after the training.
        held_out = workspace.shards(
            "validation", data.validation_batches(corpus.split("validation"))
        )
        threshold = workspace.shards("threshold", screenshots) if screenshots else None
        workspace.train(network, VERSION, _schedule(corpus, settings.effort))
        combiner = _combine(network, held_out, threshold)
    games = [game.name for game in corpus.games if game.split != "test"]
    info = ModelInfo(
        name="default",
        version=VERSION,
        front_end="residual-2",
        kinds=SINGLE_FRAME_KINDS,
        threshold=THRESHOLD,
        games=(*games, *screenshot_games),
        features=FEATURES,
    )
    export(WholeModel(backbone, network, combiner), held_out, info, out)


def _schedule(corpus: Corpus, effort: float) -> list[tuple[list[Batch], Phase]]:
    copies = max(1, round(effort))

    def copied(rounds: Sequence[int]) -> list[int]:
        return [number * copies + copy for number in rounds for copy in range(copies)]

    schedule = []
    for rounds, hard, phase in _SCHEDULE:
        steps = max(1, round(phase.steps * effort))
        batches = data.training_batches(corpus, copied(rounds))
        batches += data.hard_batches(corpus, copied(hard))
        schedule.append((batches, replace(phase, steps=steps)))
    return schedule


def _combine(network: Specialists, validation: Shards, screenshots: Shards | None) -> Combiner:
    logits, cells = specialist_logits(network, validation), validation.cells
    clean = torch.from_numpy(labels.is_clean(cells))
    glitched = torch.from_numpy(labels.glitched(cells).any(axis=(1, 2)))
    others = (
        [(specialist_logits(network, screenshots), _SCREENSHOTS_FLAGGED)] if screenshots else []
    )
    combiner = fit_combiner(logits[clean], logits[glitched])
    set_threshold(combiner, [(logits[clean], _VALIDATION_FLAGGED), *others])
    set_floor(combiner)
    flagged = combiner(logits) >= 0
    print(
        f"Validation games: {int(flagged[glitched].sum())} of {int(glitched.sum())} glitches "
        f"found, {int(flagged[clean].sum())} of {int(clean.sum())} clean frames flagged."
    )
    return combiner
