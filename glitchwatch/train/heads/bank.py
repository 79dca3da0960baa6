"""Examples on disk, in shards so that a run can resume, and batches of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from glitchwatch.system.atomic import rename

Arrays = dict[str, NDArray[Any]]


class Batch(NamedTuple):
    inputs: dict[str, Tensor]
    labels: Tensor
    masks: Tensor


class Bank:
    def __init__(self, folders: Sequence[Path]) -> None:
        self.shards = [load_arrays(folder) for folder in folders]
        self.labels = np.concatenate([shard["labels"] for shard in self.shards])
        self._places = [(s, row) for s in self.shards for row in range(len(s["labels"]))]

    def batch(self, rows: Sequence[int], rng: Generator | None = None) -> Batch:
        """With a generator, it is varied at random."""
        examples = [self._example(*self._places[row], rng) for row in rows]
        columns = {
            name: torch.from_numpy(np.stack([e[name] for e in examples])) for name in examples[0]
        }
        return Batch(columns, torch.from_numpy(self.labels[rows]), columns.pop("masks"))

    def _example(self, shard: Any, row: int, rng: Generator | None) -> dict[str, NDArray[Any]]:
        raise NotImplementedError


def save_arrays(arrays: Arrays, folder: Path) -> None:
    draft = folder.with_name(f".{folder.name}")
    draft.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        np.save(draft / f"{name}.npy", array)
    rename(draft, folder)


def load_arrays(folder: Path) -> Arrays:
    """They stay on the disk until they are read."""
    return {path.stem: np.asarray(np.load(path, mmap_mode="r")) for path in folder.glob("*.npy")}
