"""Examples as the network sees them, kept on disk so that the frozen backbone runs only once."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from glitchwatch.corpus.manifest import Fault
from glitchwatch.detectors.still.residual2 import model_inputs
from glitchwatch.train.default.backbone import Backbone
from glitchwatch.train.default.examples import GENERATION, CleanStill, Example
from glitchwatch.train.default.sampling import Window
from glitchwatch.train.precision import mixed_precision, working_type

Source = CleanStill | Fault
Draw = Callable[[Source, Generator], Iterator[Example]]

_ARRAYS = ("detail", "texture", "middle", "deep", "cells")
_STRIDES = (1, 2, 8, 16, 8)
_BACKBONE_BATCH = 4


@dataclass(frozen=True, slots=True)
class Batch:
    """What one shard is drawn from."""

    game: str
    sources: Sequence[Source]
    draw: Draw
    round: int = 0

    def name(self, seed: int) -> str:
        """Changes with all that goes into the shard, and not with where the corpus is kept."""
        paths = [source.path for source in self.sources]
        stamps = [(path.name, path.is_file() and path.stat().st_size) for path in paths]
        parts = GENERATION, self.game, stamps, self.draw.__name__, self.round, seed
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def make_shard(batch: Batch, seed: int, backbone: Backbone, work: Path) -> Path:
    """The folder of this batch's examples. One that an earlier run finished is kept."""
    folder = work / batch.name(seed)
    if folder.is_dir():
        return folder

    def prepare(index: int) -> list[tuple[NDArray[Any], ...]]:
        rng = np.random.default_rng([*bytes.fromhex(folder.name), index])
        examples = batch.draw(batch.sources[index], rng)
        return [(*model_inputs(x.pixels).values(), x.cells[None]) for x in examples]

    with ThreadPoolExecutor(min(torch.get_num_threads(), os.cpu_count() or 1)) as pool:
        rows = [row for drawn in pool.map(prepare, range(len(batch.sources))) for row in drawn]
    detail, texture, cells = (torch.from_numpy(np.stack(x)) for x in zip(*rows, strict=True))
    arrays = detail, texture, *_features(detail, backbone), cells
    partial = folder.with_suffix(".part")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    for name, array in zip(_ARRAYS, arrays, strict=True):
        np.save(partial / f"{name}.npy", array.permute(0, 2, 3, 1).contiguous().numpy())
    partial.rename(folder)
    return folder


def _features(detail: Tensor, backbone: Backbone) -> list[Tensor]:
    batches = []
    for batch in torch.split(detail[:, :3], _BACKBONE_BATCH):
        colours = batch.to(backbone.mean.device, torch.float32, memory_format=torch.channels_last)
        with mixed_precision():
            batches.append([features.round().byte().cpu() for features in backbone(colours)])
    return [torch.cat(features) for features in zip(*batches, strict=True)]


def _fits_in_memory(size_bytes: int) -> bool:
    if sys.platform == "win32":
        return False
    return size_bytes < 0.75 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


class Shards:
    """Any number of shards as one list of examples."""

    def __init__(self, shards: Sequence[Path]) -> None:
        files = [[folder / f"{name}.npy" for name in _ARRAYS] for folder in shards]
        fits = _fits_in_memory(sum(file.stat().st_size for shard in files for file in shard))
        loaded = [[np.load(file, None if fits else "r") for file in shard] for shard in files]
        self._rows = [row for arrays in loaded for row in zip(*arrays, strict=True)]
        self.cells = np.stack([row[-1][..., 0] for row in self._rows])

    def __len__(self) -> int:
        return len(self._rows)

    def batch(
        self, indices: Sequence[int], device: torch.device, windows: Sequence[Window] | None = None
    ) -> tuple[tuple[Tensor, ...], Tensor]:
        """The network's inputs and the labels."""
        tensors = []
        for which, stride in enumerate(_STRIDES):
            parts = [self._rows[index][which] for index in indices]
            if windows:
                scaled = np.array(windows) // stride
                parts = [p[t:b, x:r] for p, (t, b, x, r) in zip(parts, scaled, strict=True)]
            tensors.append(torch.from_numpy(np.stack(parts)).to(device).permute(0, 3, 1, 2))
        *inputs, cells = tensors
        return tuple(each.to(working_type(device)) for each in inputs), cells[:, 0].long()
