"""What the specialists are trained to get right."""

import torch
from torch import Tensor
from torch.nn import functional

from glitchwatch.train.default.labels import CLEAN, UNSURE
from glitchwatch.train.default.network import KINDS

_HARDEST_CLEAN_CELLS = 8
_MISS_WEIGHT = 0.8  # a false alarm costs a tester more than a miss
_MISS_SCALE = 2.0


def example_losses(cell_logits: Tensor, specialists: Tensor, cells: Tensor) -> Tensor:
    """One loss an example: for its cells, and for the picture as a whole."""
    present = functional.one_hot(cells.clamp(max=KINDS + 1), KINDS + 2).flatten(1, 2).sum(1)
    per_cell = functional.cross_entropy(cell_logits, cells, ignore_index=UNSURE, reduction="none")
    per_cell, cells = per_cell.flatten(1), cells.flatten(1)
    clean, glitched = cells == CLEAN, (cells != CLEAN) & (cells != UNSURE)

    # A thin glitch counts nearly as much as one that fills the picture.
    weights = glitched / (present.gather(1, cells.clamp(max=KINDS + 1)) + 4)
    misses = (_softened(per_cell) * weights).sum(1)
    alarms = per_cell * clean
    alarms = alarms.mean(1) * 2 + alarms.topk(_HARDEST_CLEAN_CELLS).values.mean(1) / 4

    kinds = present[:, 1 : KINDS + 1] > 0
    wanted = torch.cat([kinds, kinds.any(1, keepdim=True)], 1)
    whole = functional.binary_cross_entropy_with_logits(
        specialists, wanted.float(), reduction="none"
    )
    # Naming a glitch's look-alike too is a lesser mistake than a false alarm.
    whole = torch.where(wanted, _softened(whole), whole * torch.where(wanted[:, -1:], 0.3, 1.0))
    known = kinds.any(1) | (present[:, -1] == 0)
    return misses + alarms + (whole[:, :-1].sum(1) / 3 + whole[:, -1] / 3) * known


def _softened(miss: Tensor) -> Tensor:
    """Many faults leave a plausible picture. Insisting on those would teach false alarms."""
    return _MISS_WEIGHT * _MISS_SCALE * torch.log1p(miss / _MISS_SCALE)
