"""The examples of many takes, as batches for either network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from glitchwatch.train.change.shards import load_arrays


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


class GateBank(Bank):
    def batch(self, rows: Sequence[int], rng: Generator | None = None) -> Batch:
        batch = super().batch(rows, rng)
        if rng and rng.random() < 0.3:
            batch.inputs["colours"] = torch.from_numpy(rng.permutation(3))
        return batch

    def _example(self, shard: Any, row: int, rng: Generator | None) -> dict[str, NDArray[Any]]:
        example = {
            "planes": shard["planes"][row],
            "window": shard["windows"][row],
            "masks": shard["masks"][row],
        }
        for axis, chance in ((0, 0.2), (1, 0.5)) if rng else ():
            if rng and rng.random() < chance:
                example = {name: cv2.flip(array, axis) for name, array in example.items()}
        return example


class PairBank(Bank):
    """A shard has its frames' `cells`, and `pairs` of their numbers: a frame, and its other."""

    def _example(self, shard: Any, row: int, rng: Generator | None) -> dict[str, NDArray[Any]]:
        own, other = shard["pairs"][row]
        return {
            "cells": shard["cells"][own],
            "matches": shard["cells"][other][shard["nearest"][row]],
            "likeness": shard["likeness"][row],
            "masks": shard["masks"][row],
        }
