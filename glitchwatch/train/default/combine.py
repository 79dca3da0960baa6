"""Fits the combiner and the threshold, on pictures that the specialists never saw."""

import copy
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from glitchwatch.train.default.network import Combiner, Specialists
from glitchwatch.train.default.shards import Shards

_BATCH = 8
_FLOOR_STEP, _HIGHEST_FLOOR = 0.125, 16.0  # in a specialist's logits
_MANY_GAMES = 10
_FALSE_ALARM_COST = 8.0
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
        alarms = functional.softplus(combiner(clean)).mean() * _FALSE_ALARM_COST
        misses = functional.softplus(-combiner(glitched)).mean()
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


def with_floor(combiner: Combiner, floor: float) -> Combiner:
    """A copy in which no specialist alone flags a frame with a logit under `floor`."""
    floored = copy.deepcopy(combiner)
    floored.offset.clamp_(max=-floor * combiner.log_gain.exp())
    return floored


def floor_for_new_games(
    fitted_to: Callable[[Tensor], Combiner],
    logits: Tensor,
    clean: Tensor,
    games: Tensor,
    share: float,
) -> float | None:
    """The lowest floor at which games left out of the fit have `share` of clean frames flagged.

    A specialist that none of a few games fools gets a low threshold, and the next game may be
    the one that fools it. Leaving out each game in turn shows by how much. Of many games the
    worst is not counted, or its art alone would raise the floor of every specialist.
    """
    left_out = [games == game for game in sorted(set(games.tolist()))]
    if len(left_out) < 2:
        return None
    trials = [(fitted_to(~own), logits[own & clean]) for own in left_out]
    for floor in np.arange(0, _HIGHEST_FLOOR, _FLOOR_STEP).tolist():
        flagged = sorted(int((with_floor(fit, floor)(own) >= 0).sum()) for fit, own in trials)
        if sum(flagged[:-1] if len(trials) >= _MANY_GAMES else flagged) <= share * int(clean.sum()):
            return float(floor)
    return _HIGHEST_FLOOR


def _limit(combiner: Combiner, clean: Tensor, share: float) -> float:
    return float(np.quantile(combiner(clean).numpy(), 1 - share))
