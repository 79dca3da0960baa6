"""Draws examples and runs phases of training in a work folder, from which both resume."""

import contextlib
import hashlib
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from rich.console import Console
from rich.progress import Progress

from glitchwatch.train.default.backbone import Backbone
from glitchwatch.train.default.fit import Phase, fit, restore_if_finished
from glitchwatch.train.default.network import Specialists
from glitchwatch.train.default.shards import Batch, Shards, make_shard


@dataclass(frozen=True, slots=True)
class Workspace:
    folder: Path
    seed: int
    backbone: Backbone
    progress: Progress

    @property
    def device(self) -> torch.device:
        return self.backbone.mean.device

    def shards(self, name: str, batches: Sequence[Batch]) -> Shards:
        tracked = self.progress.track(batches, description=f"Drawing {name} examples")
        examples = self.folder / "examples"
        return Shards([make_shard(batch, self.seed, self.backbone, examples) for batch in tracked])

    def train(
        self, network: Specialists, origin: str, schedule: Sequence[tuple[Sequence[Batch], Phase]]
    ) -> None:
        """`origin` names the network's first weights, so that no other's checkpoint is taken."""
        network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        history: list[object] = [origin]
        shards = [[batch.name(self.seed) for batch in batches] for batches, _ in schedule]
        for at, (batches, phase) in enumerate(schedule):
            history += [phase, shards[at]]
            name = hashlib.sha256(repr(history).encode()).hexdigest()[:16]
            checkpoint = self.folder / f"checkpoint-{name}.pt"
            if phase.folded:
                network.fold()
            before = [weights.detach().clone() for weights in network.parameters()]
            if not restore_if_finished(network, phase, checkpoint):
                fit(network, self.shards("training", batches), phase, checkpoint, self.progress)
            for new, old in zip(network.parameters(), before, strict=True):
                new.detach().lerp_(old, 1 - phase.share_of_change)
            for used_up in set(shards[at]).difference(*shards[at + 1 :], shards[-1]):
                shutil.rmtree(self.folder / "examples" / used_up, ignore_errors=True)


@contextlib.contextmanager
def open_workspace(folder: Path, seed: int, backbone: Backbone) -> Iterator[Workspace]:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    with Progress(console=Console(stderr=True, markup=False, highlight=False)) as progress:
        progress.console.print(f"Training on {device}. An interrupted run resumes from {folder}.")
        yield Workspace(folder, seed, backbone.to(device), progress)
