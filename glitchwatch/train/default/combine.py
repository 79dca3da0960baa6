"""Fits the combiner and the threshold, on pictures that the specialists never saw."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from glitchwatch.train.default.network import Combiner, Specialists
from glitchwatch.train.default.shards import Shards

_BATCH = 8
_FLOOR = 3.0  # in a specialist's logits
_FALSE_ALARM_COST = 8.0
_LINEAR_COST = 0.25  # beyond which an error's cost grows as its logarithm
_PULL_TO_UNCALIBRATED = 0.004  # a few games are not to be trusted entirely


def specialist_logits(network: Specialists, shards: Shards) -> Tensor:
    device, rows = network.pool_bias.device, []
    with torch.no_grad():
        for start in range(0, len(shards), _BATCH):
            inputs, _ = shards.batch(range(start, min(start + _BATCH, len(shards))), device)
            rows.append(network(*inputs).specialists.cpu())
    return torch.cat(rows)


def fit_combiner(clean: Tensor, glitched: Tensor) -> Combiner:
    combiner = Combiner()
    optimizer = torch.optim.Adam(combiner.parameters(), lr=0.03)
    for _ in range(400):
        alarms = _cost(combiner(clean)) * _FALSE_ALARM_COST
        misses = _cost(-combiner(glitched))
        drift = (combiner.offset - combiner.offset.mean()).square() + 9 * combiner.log_gain.square()
        optimizer.zero_grad()
        torch.autograd.backward(alarms + misses + _PULL_TO_UNCALIBRATED * drift.sum())
        optimizer.step()
    return combiner.requires_grad_(False)


def set_threshold(combiner: Combiner, clean_sets: Sequence[tuple[Tensor, float]]) -> None:
    """Shift the score so that at 0.5 no set has more than its given share flagged."""
    combiner.offset.sub_(max(_limit(combiner, logits, share) for logits, share in clean_sets))


def raise_threshold(combiner: Combiner, clean: Tensor, share: float) -> None:
    """The same, but never towards more alarms: a few frames can show only that it is too low."""
    combiner.requires_grad_(False)
    combiner.offset.sub_(max(0, _limit(combiner, clean, share)))


def set_floor(combiner: Combiner) -> None:
    """Keep any specialist from flagging a frame alone with a logit under the floor.

    One that none of the validation games fools gets a low threshold, and the next game may be the
    one that fools it.
    """
    combiner.offset.clamp_(max=-_FLOOR * combiner.log_gain.exp())


def _cost(errors: Tensor) -> Tensor:
    """Gross errors cost little more, or one game's art would mute a specialist that it fools."""
    return _LINEAR_COST * (functional.softplus(errors) / _LINEAR_COST).log1p().mean()


def _limit(combiner: Combiner, clean: Tensor, share: float) -> float:
    return float(np.quantile(combiner(clean).numpy(), 1 - share))
