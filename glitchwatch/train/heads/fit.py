"""Trains a network, drawing more often the clean examples that it gets wrong."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from glitchwatch.train import checkpoints
from glitchwatch.train.default.optimizer import Optimizer
from glitchwatch.train.heads.bank import Bank
from glitchwatch.train.heads.layers import CLEAN, losses
from glitchwatch.train.heads.work import say
from glitchwatch.train.precision import mixed_precision

_BATCH, _RATE = 48, 5e-3
_WARM_UP, _DECAY = 0.02, 0.6  # of the steps
_SAVE_EVERY, _REDRAW_EVERY = 250, 50
_EASY_SHARE, _SHARE_PER_LOSS, _WORST_LOSS = 0.35, 3.0, 1.5  # of draws, beside a glitch's 1


def fit(network: nn.Module, bank: Bank, steps: int, checkpoint: Path) -> None:
    optimizer, done, last_losses = Optimizer(network), 0, np.full(len(bank.labels), 0.3)
    if checkpoint.exists():
        state = checkpoints.load(checkpoint)
        network.load_state_dict(state["network"])
        optimizer.load_state_dict(state["optimizer"])
        done = state["steps"]
    rng, recent = np.random.default_rng(done), []
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    for step in range(done, steps):
        if (step - done) % _REDRAW_EVERY == 0:
            hardness = _EASY_SHARE + _SHARE_PER_LOSS * last_losses.clip(0, _WORST_LOSS)
            shares = np.where(bank.labels == CLEAN, hardness, 1)
            draws = list(rng.choice(len(shares), (_REDRAW_EVERY, _BATCH), p=shares / shares.sum()))
        batch = bank.batch(rows := draws.pop(), rng)
        with mixed_precision():
            logits = network(**batch.inputs)
        each = losses(logits.float(), batch.labels, batch.masks)
        last_losses[rows] = each.detach().numpy()
        recent.append(last_losses[rows].mean())
        progress = (step + 1) / steps
        optimizer.step(each.mean(), _RATE * min(progress / _WARM_UP, 1, (1 - progress) / _DECAY))
        if (step + 1) % _SAVE_EVERY == 0 or step + 1 == steps:
            _save(checkpoint, network, optimizer, step + 1)
            say(f"{checkpoint.stem}: step {step + 1:,} of {steps:,}, loss {np.mean(recent):.3f}")
            recent.clear()
    network.eval()


@torch.no_grad()
def scores(network: nn.Module, bank: Bank, rows: Sequence[int]) -> NDArray[np.float32]:
    """The whole picture's logits, a row for each example."""
    parts = (rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH))
    return torch.cat([network(**bank.batch(p).inputs).logsumexp((2, 3)) for p in parts]).numpy()


def _save(checkpoint: Path, network: nn.Module, optimizer: Optimizer, steps: int) -> None:
    state = {"network": network.state_dict(), "optimizer": optimizer.state_dict(), "steps": steps}
    checkpoints.save(checkpoint, state)
