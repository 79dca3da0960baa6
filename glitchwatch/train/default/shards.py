"""Examples as the network sees them, kept on disk so that the frozen backbone runs only once."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from glitchwatch.detectors.residual import model_inputs
from glitchwatch.train.corpus.manifest import Fault
from glitchwatch.train.default.backbone import Backbone
from glitchwatch.train.default.examples import Backdrop, Example

Source = Backdrop | Fault
Draw = Callable[[Source, Generator], Iterator[Example]]

_ARRAYS = ("planes", "middle", "deep", "cells")
_STRIDES = (1, 8, 16, 8)
_BACKBONE_BATCH = 4


def shard_folder(sources: Sequence[Source], draw: Draw, seed: int, work: Path) -> Path:
    """Named after all that goes into it, so that a changed corpus is never mixed with the old."""
    stamps = [(source, source.path.is_file() and source.path.stat().st_size) for source in sources]
    return work / hashlib.sha256(repr((stamps, draw.__name__, seed)).encode()).hexdigest()[:16]


def make_shard(
    sources: Sequence[Source], draw: Draw, seed: int, backbone: Backbone, work: Path
) -> Path:
    """The folder of these sources' examples. One that an earlier run finished is kept."""
    folder = shard_folder(sources, draw, seed, work)
    if folder.is_dir():
        return folder

    def prepare(index: int) -> list[tuple[NDArray[Any], NDArray[Any]]]:
        examples = draw(sources[index], np.random.default_rng([*bytes.fromhex(folder.name), index]))
        return [(model_inputs(example.pixels)["planes"], example.cells) for example in examples]

    with ThreadPoolExecutor(min(torch.get_num_threads(), os.cpu_count() or 1)) as pool:
        rows = [row for drawn in pool.map(prepare, range(len(sources))) for row in drawn]
    planes = torch.from_numpy(np.stack([planes for planes, _ in rows]))
    cells = torch.from_numpy(np.stack([cells for _, cells in rows]))[:, None]
    partial = folder.with_suffix(".part")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    for name, array in zip(_ARRAYS, (planes, *_features(planes, backbone), cells), strict=True):
        np.save(partial / f"{name}.npy", array.permute(0, 2, 3, 1).contiguous().numpy())
    partial.rename(folder)
    return folder


def _features(planes: Tensor, backbone: Backbone) -> list[Tensor]:
    batches = []
    for batch in torch.split(planes[:, :3], _BACKBONE_BATCH):
        colours = batch.to(backbone.mean.device, torch.float32, memory_format=torch.channels_last)
        batches.append([features.round().byte().cpu() for features in backbone(colours)])
    return [torch.cat(features) for features in zip(*batches, strict=True)]


def _fits_in_memory(size_bytes: int) -> bool:
    if sys.platform == "win32":
        return False
    return size_bytes < 0.65 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


class Shards:
    """Any number of shards as one list of examples."""

    def __init__(self, folders: Sequence[Path]) -> None:
        files = [[folder / f"{name}.npy" for name in _ARRAYS] for folder in folders]
        fits = _fits_in_memory(sum(file.stat().st_size for shard in files for file in shard))
        shards = [[np.load(file, None if fits else "r") for file in shard] for shard in files]
        self._rows = [row for arrays in shards for row in zip(*arrays, strict=True)]
        self.cells = np.stack([row[-1][..., 0] for row in self._rows])

    def __len__(self) -> int:
        return len(self._rows)

    def batch(
        self,
        indices: Sequence[int],
        device: torch.device,
        windows: Sequence[tuple[int, int, int, int]] | None = None,
    ) -> tuple[tuple[Tensor, ...], Tensor]:
        """The network's inputs and the labels. A window is top, bottom, left, right in pixels."""
        tensors = []
        for which, stride in enumerate(_STRIDES):
            parts = [self._rows[index][which] for index in indices]
            if windows:
                scaled = np.array(windows) // stride
                parts = [p[t:b, x:r] for p, (t, b, x, r) in zip(parts, scaled, strict=True)]
            tensors.append(torch.from_numpy(np.stack(parts)).to(device).permute(0, 3, 1, 2))
        return tuple(tensor.float() for tensor in tensors[:-1]), tensors[-1][:, 0].long()
