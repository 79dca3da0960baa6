"""Picks the pair network's examples: glitches, and the clean changes that fool the gate most."""

import zlib
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from glitchwatch.core.frame import Pixels
from glitchwatch.detectors.change.cells import Cells, cells_of, matched
from glitchwatch.motion.view import THUMBNAIL
from glitchwatch.train.change.banks import GateBank
from glitchwatch.train.change.examples import pictures_of
from glitchwatch.train.change.networks import Gate
from glitchwatch.train.change.scenes import Label
from glitchwatch.train.default.backbone import Backbone
from glitchwatch.train.heads.bank import Arrays
from glitchwatch.train.heads.fit import scores
from glitchwatch.train.precision import mixed_precision

_FOOLING_SHARE, _GLITCH_SHARE = 0.16, 0.55  # of a take's clean examples; of its onsets


def pairs_of(shard: Path, gate: Gate, backbone: Backbone) -> Arrays:
    """Both ways round, since a frame that is mended is not broken."""
    bank, rng = GateBank([shard]), np.random.default_rng(zlib.crc32(shard.name.encode()))
    examples, clean = bank.shards[0], np.flatnonzero(bank.labels == Label.CLEAN)
    doubts = scores(gate, bank, clean.tolist())[:, :2].max(axis=1)
    fooling = clean[np.argsort(-doubts)[: 1 + int(_FOOLING_SHARE * len(clean))]]
    onsets = np.flatnonzero(
        (bank.labels == Label.ONSET) & (rng.random(len(bank.labels)) < _GLITCH_SHARE)
    )
    rows = [*fooling, *onsets]
    cells = [each for row in rows for each in _cells(pictures_of(examples, row), backbone)]
    nearest, likeness = zip(*(matched(c, cells[n ^ 1]) for n, c in enumerate(cells)), strict=True)
    masks = np.zeros((len(cells), *examples["masks"].shape[1:]), np.uint8)
    labels = np.full(len(cells), Label.CLEAN)
    masks[1::2], labels[1::2] = examples["masks"][rows], bank.labels[rows]
    columns = {"cells": cells, "nearest": nearest, "likeness": likeness}
    arrays = {name: np.array(each) for name, each in columns.items()}
    return arrays | {"masks": masks, "labels": labels}


@torch.no_grad()
def _cells(pictures: list[Pixels], backbone: Backbone) -> list[Cells]:
    with mixed_precision():
        layers = backbone(torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2).float())
    features: Any = zip(*(layer.float().numpy() for layer in layers), strict=True)
    thumbnails: Any = [cv2.resize(p, THUMBNAIL, interpolation=cv2.INTER_AREA) for p in pictures]
    return [cells_of(*each) for each in zip(features, thumbnails, strict=True)]
