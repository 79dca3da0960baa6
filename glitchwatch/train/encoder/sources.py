"""Feeds the backbone's late layers: with what its early ones say now, or said once and for all."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from rich.progress import Progress
from torch import Tensor

from glitchwatch.train import checkpoints
from glitchwatch.train.encoder.backbone import Backbone
from glitchwatch.train.encoder.frames import Frames
from glitchwatch.train.encoder.views import Views
from glitchwatch.train.precision import mixed_precision

# Gives the backbone's features for two views of each chosen picture: (picture, view, feature).
Source: TypeAlias = Callable[[NDArray[np.int64], Generator], Tensor]
Draw: TypeAlias = Callable[[NDArray[np.uint8], Generator], Tensor]

# The encoder is used on whole pictures, which keep their game unless the adversary sees them.
_WHOLE_SHARE = 0.4
_BATCH, _FILE = 8, 512  # pictures


@dataclass(frozen=True, slots=True)
class Store:
    """Keeps what the early layers say in files, so that they see each view once."""

    backbone: Backbone
    folder: Path
    seed: int
    progress: Progress

    def rows(self, name: str, frames: Frames, draw: Draw) -> list[Any]:
        """For each picture, its views as (view, row, column, feature)."""
        rows: list[Any] = []
        starts = range(0, len(frames.games), _FILE)
        for start in self.progress.track(starts, description="Storing views"):
            path = self.folder / f"{name}-{start}.pt"
            if not path.exists():
                chosen = np.arange(start, min(start + _FILE, len(frames.games)))
                rng = np.random.default_rng([self.seed, start, *name.encode()])
                parts = np.split(frames.pixels(chosen), range(_BATCH, len(chosen), _BATCH))
                early = torch.cat([self._early(draw(part, rng)) for part in parts])
                checkpoints.save(path, torch.unflatten(early, 0, (len(chosen), -1)))
            rows += checkpoints.load(path, mmap=True).unbind()
        return rows

    def _early(self, views: Tensor) -> Tensor:
        with torch.no_grad(), mixed_precision():
            early = self.backbone.early(views.to(self.backbone.mean.device))
        return early.permute(0, 2, 3, 1).half().cpu()


def late_features(backbone: Backbone, rows: list[Any]) -> Tensor:
    """Of the views in some of a store's rows, one after the other."""
    early = torch.cat(rows).to(backbone.mean.device).float().permute(0, 3, 1, 2)
    with mixed_precision():
        return backbone.late(early)


def stored_views(store: Store, frames: Frames, views: Views, rounds: int) -> Source:
    """Each picture has `rounds` pairs of views."""
    draw = partial(views.pairs, whole_share=_WHOLE_SHARE)
    stock = [store.rows(f"round-{number}", frames, draw) for number in range(rounds)]

    def features(chosen: NDArray[np.int64], rng: Generator) -> Tensor:
        rows = [stock[rng.integers(rounds)][at] for at in chosen]
        return late_features(store.backbone, rows).view(len(chosen), 2, -1)

    return features


def live_views(backbone: Backbone, frames: Frames, views: Views) -> Source:
    def features(chosen: NDArray[np.int64], rng: Generator) -> Tensor:
        pairs = views.pairs(frames.pixels(chosen), rng, _WHOLE_SHARE)
        with mixed_precision():
            return backbone.forward(pairs.to(backbone.mean.device)).view(len(chosen), 2, -1)

    return features
