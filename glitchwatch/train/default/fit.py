"""Trains the specialists: on many small windows first, then on whole pictures."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from rich.progress import Progress

from glitchwatch.detectors.residual import HEIGHT, WIDTH
from glitchwatch.store.whole import write_whole_with
from glitchwatch.train.default import labels
from glitchwatch.train.default.labels import Cells
from glitchwatch.train.default.losses import example_losses
from glitchwatch.train.default.network import Specialists
from glitchwatch.train.default.shards import Shards

_WINDOW_HEIGHT, _WINDOW_WIDTH = 96, 128
_CHECKPOINT_STEPS = 100


@dataclass(frozen=True, slots=True)
class Phase:
    steps: int
    batch: int
    learning_rate: float
    windows: bool  # a window costs a fifth of a picture, so early steps come five times as fast


def fit(
    network: Specialists, shards: Shards, phase: Phase, checkpoint: Path, progress: Progress
) -> None:
    """Run the phase, or what its checkpoint leaves of it."""
    device = network.pool_bias.device
    optimizer = _optimizer(network)
    state: dict[str, Any] = {"step": 0, "losses": torch.ones(len(shards))}
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location="cpu")
        network.load_state_dict(state["network"])
        optimizer.load_state_dict(state["optimizer"])
    first_step, losses = state["step"], state["losses"]
    name = "Training on windows" if phase.windows else "Training on whole pictures"
    task = progress.add_task(name, total=phase.steps, completed=first_step)
    clean = labels.is_clean(shards.cells)
    network.train()
    for step in range(first_step, phase.steps):
        torch.manual_seed(step)
        rng = np.random.default_rng([step, phase.steps])
        indices = _choose(clean, losses, phase, rng)
        windows = [_window(shards.cells[i], rng) for i in indices] if phase.windows else None
        inputs, cells = shards.batch(indices, device, windows)
        cell_logits, specialists = network(*inputs)
        batch_losses = example_losses(cell_logits, specialists, cells)
        losses[indices] = batch_losses.detach().cpu()
        _descend(network, optimizer, batch_losses.mean(), _learning_rate(phase, step))
        progress.advance(task)
        if (step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == phase.steps:
            saved = {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
            state = {**saved, "step": step + 1, "losses": losses}
            write_whole_with(checkpoint, partial(torch.save, state))
            progress.console.print(f"{name}: step {step + 1}, loss {losses.mean():.3f}")
    network.eval()


def _optimizer(network: Specialists) -> torch.optim.Optimizer:
    kernels = [p for p in network.parameters() if p.ndim == 4]
    others = [p for p in network.parameters() if p.ndim != 4]
    groups = [{"params": kernels, "weight_decay": 0.05}, {"params": others, "weight_decay": 0.0}]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)


def _descend(
    network: Specialists, optimizer: torch.optim.Optimizer, loss: torch.Tensor, rate: float
) -> None:
    for group in optimizer.param_groups:
        group["lr"] = rate
    optimizer.zero_grad()
    torch.autograd.backward(loss)
    torch.nn.utils.clip_grad_norm_(network.parameters(), 3.0)
    optimizer.step()


def _learning_rate(phase: Phase, step: int) -> float:
    warm_up = min(1, (step + 1) / 40)
    return phase.learning_rate * warm_up * min(1, 2 * (1 - step / phase.steps))


def _choose(
    clean: NDArray[np.bool_], losses: torch.Tensor, phase: Phase, rng: Generator
) -> list[int]:
    """Favour clean examples that were last mistaken: they are the hard negatives."""
    weights = np.where(clean, 0.4 + 2 * np.minimum(losses.numpy(), 1.5), 1.0)
    return [int(i) for i in rng.choice(len(clean), phase.batch, p=weights / weights.sum())]


def _window(cells: Cells, rng: Generator) -> tuple[int, int, int, int]:
    """A window on the backbone's 16-pixel grid, usually around part of a glitch."""
    glitched = np.argwhere(labels.glitched(cells))
    centre = rng.uniform(0, (HEIGHT, WIDTH))
    if len(glitched) and rng.random() < 0.85:
        centre = glitched[rng.integers(len(glitched))] * 8 + rng.uniform(-24, 32, 2)
    size = np.array([_WINDOW_HEIGHT, _WINDOW_WIDTH])
    last = (np.array([HEIGHT, WIDTH]) - size) // 16
    top, left = np.clip(np.round((centre - size / 2) / 16), 0, last).astype(int) * 16
    return top, top + _WINDOW_HEIGHT, left, left + _WINDOW_WIDTH
