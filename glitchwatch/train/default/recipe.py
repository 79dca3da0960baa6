"""From a corpus to the default model's file. Every step resumes from the work folder."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress

from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.detectors.model_file import ModelInfo
from glitchwatch.train.corpus.manifest import Corpus
from glitchwatch.train.default import data, labels
from glitchwatch.train.default.backbone import Backbone, pretrained_backbone
from glitchwatch.train.default.combine import fit_combiner, set_threshold, specialist_logits
from glitchwatch.train.default.fit import Phase, fit
from glitchwatch.train.default.network import Combiner, Specialists, WholeModel
from glitchwatch.train.default.shards import Shards, make_shard
from glitchwatch.train.default.to_onnx import export

VERSION = "1"
THRESHOLD = 0.5

# Under the 2% and 3% aimed at on other games, since these sets chose the threshold.
_VALIDATION_FLAGGED, _SCREENSHOTS_FLAGGED = 0.01, 0.015
# The rounds of examples drawn from every source, whether restyled ones join them, and the phase.
_SCHEDULE = (
    (1, False, Phase(steps=3600, batch=24, learning_rate=4e-3, windows=True)),
    (1, True, Phase(steps=5000, batch=24, learning_rate=3e-3, windows=True)),
    (2, True, Phase(steps=1200, batch=12, learning_rate=1e-3, windows=False)),
)


@dataclass(frozen=True, slots=True)
class Settings:
    seed: int = 0
    effort: float = 1.0  # scales the examples drawn and the steps taken
    threshold_pictures: Path | None = None


@dataclass(frozen=True, slots=True)
class _Run:
    settings: Settings
    backbone: Backbone
    work: Path
    progress: Progress

    def shards(self, name: str, batches: Sequence[data.Batch]) -> list[Path]:
        return [
            make_shard(
                batch.sources,
                batch.draw,
                self.settings.seed * 1000 + batch.round,
                self.backbone,
                self.work / "examples",
            )
            for batch in self.progress.track(batches, description=f"Drawing {name} examples")
        ]


def train_default(corpus: Corpus, out: Path, work: Path, settings: Settings) -> None:
    data.require_games(corpus)
    screenshots, screenshot_games = (
        data.threshold_batches(settings.threshold_pictures)
        if settings.threshold_pictures
        else ([], [])
    )
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    backbone = pretrained_backbone()
    with Progress(console=Console(stderr=True, markup=False, highlight=False)) as progress:
        progress.console.print(f"Training on {device}. An interrupted run resumes from {work}.")
        run = _Run(settings, backbone.to(device), work, progress)
        validation = run.shards("validation", data.validation_batches(corpus.split("validation")))
        threshold = run.shards("threshold", screenshots) if screenshots else []
        network = _train_specialists(run, corpus, device)
        held_out = Shards(validation)
        combiner = _combine(network, held_out, Shards(threshold) if threshold else None)
    games = [game.name for game in corpus.games if game.split != "test"]
    info = ModelInfo(
        name="default",
        version=VERSION,
        front_end="residual-1",
        kinds=SINGLE_FRAME_KINDS,
        threshold=THRESHOLD,
        games=(*games, *screenshot_games),
    )
    check = np.linspace(0, len(held_out) - 1, 8).astype(int).tolist()
    planes = held_out.batch(check, torch.device("cpu"))[0][0].byte()
    difference = export(WholeModel(backbone, network, combiner), planes, info, out)
    print(f"ONNX Runtime agrees with torch to {difference:.1g}.")


def _train_specialists(run: _Run, corpus: Corpus, device: torch.device) -> Specialists:
    effort = run.settings.effort
    torch.manual_seed(run.settings.seed)
    network = Specialists()
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    history: list[object] = [VERSION]
    for rounds, restyled, phase in _SCHEDULE:
        batches = data.training_batches(corpus, max(1, round(rounds * effort)))
        batches += data.restyled_batches(corpus) if restyled else []
        folders = run.shards("training", batches)
        phase = replace(phase, steps=max(1, round(phase.steps * effort)))
        history += [phase, [folder.name for folder in folders]]
        name = hashlib.sha256(repr(history).encode()).hexdigest()[:16]
        fit(network, Shards(folders), phase, run.work / f"checkpoint-{name}.pt", run.progress)
    return network


def _combine(network: Specialists, validation: Shards, screenshots: Shards | None) -> Combiner:
    logits, cells = specialist_logits(network, validation), validation.cells
    clean = logits[torch.from_numpy(labels.is_clean(cells))]
    glitched = logits[torch.from_numpy(labels.glitched(cells).any(axis=(1, 2)))]
    combiner = fit_combiner(clean, glitched)
    clean_sets = [(clean, _VALIDATION_FLAGGED)]
    if screenshots:
        clean_sets.append((specialist_logits(network, screenshots), _SCREENSHOTS_FLAGGED))
    set_threshold(combiner, clean_sets)
    print(
        f"Validation games: {int((combiner(glitched) >= 0).sum())} of {len(glitched)} glitches "
        f"found, {int((combiner(clean) >= 0).sum())} of {len(clean)} clean frames flagged."
    )
    return combiner
