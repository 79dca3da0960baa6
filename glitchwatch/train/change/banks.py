"""The examples of many takes, as batches for either network."""

from collections.abc import Sequence
from typing import Any

import cv2
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from glitchwatch.train.heads.bank import Bank, Batch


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
    """A shard has the `cells` of each frame before a change, and then of the one after it."""

    def _example(self, shard: Any, row: int, rng: Generator | None) -> dict[str, NDArray[Any]]:
        return {
            "cells": shard["cells"][row],
            "matches": shard["cells"][row ^ 1][shard["nearest"][row]],
            "likeness": shard["likeness"][row],
            "masks": shard["masks"][row],
        }
