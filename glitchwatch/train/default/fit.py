"""One phase of training the specialists, with checkpoints."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress

from glitchwatch.train import checkpoints
from glitchwatch.train.default.losses import example_losses
from glitchwatch.train.default.network import Outputs, Specialists
from glitchwatch.train.default.optimizer import Optimizer
from glitchwatch.train.default.sampling import HardExampleSampler
from glitchwatch.train.default.shards import Shards
from glitchwatch.train.precision import mixed_precision

_CHECKPOINT_STEPS = 200
_WARM_UP_STEPS = 30


@dataclass(frozen=True, slots=True)
class Phase:
    steps: int
    batch: int
    rates: tuple[float, float]  # the learning rate falls from the first to the second
    windows: bool  # a window costs a fifth of a picture, so early steps come five times as fast
    folded: bool = False  # from here on the network is as it is exported, with no normalisation
    share_of_change: float = 1.0  # going only part of the way keeps what was known before


def restore_if_finished(network: Specialists, phase: Phase, checkpoint: Path) -> bool:
    state = checkpoints.load(checkpoint) if checkpoint.exists() else None
    if state is None or state["step"] < phase.steps:
        return False
    network.load_state_dict(state["network"])
    network.eval()
    return True


def fit(
    network: Specialists, shards: Shards, phase: Phase, checkpoint: Path, progress: Progress
) -> None:
    """Run the phase, or what its checkpoint leaves of it."""
    trainer = _Trainer(network, shards, phase)
    first_step = trainer.load(checkpoint) if checkpoint.exists() else 0
    name = "Training on windows" if phase.windows else "Training on whole pictures"
    task = progress.add_task(name, total=phase.steps, completed=first_step)
    losses = []
    network.train()
    for step in range(first_step, phase.steps):
        losses.append(trainer.train_step(step))
        progress.advance(task)
        if (step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == phase.steps:
            trainer.save(checkpoint, step + 1)
            progress.console.print(f"{name}: step {step + 1}, loss {np.mean(losses):.3f}")
            losses.clear()
    network.eval()


class _Trainer:
    def __init__(self, network: Specialists, shards: Shards, phase: Phase) -> None:
        self._network, self._shards, self._phase = network, shards, phase
        self._device = network.pool_bias.device
        self._optimizer = Optimizer(network)
        self._sampler = HardExampleSampler(shards.cells)

    def train_step(self, step: int) -> float:
        phase = self._phase
        torch.manual_seed(step)
        rng = np.random.default_rng([step, phase.steps])
        indices, windows = self._sampler.choose(phase.batch, rng)
        with mixed_precision():
            inputs, cells = self._shards.batch(
                indices, self._device, windows if phase.windows else None
            )
            answers = Outputs(*(each.float() for each in self._network(*inputs)))
        loss = example_losses(answers.cells, answers.specialists, cells).mean()
        rate = float(np.interp(step, (0, phase.steps), phase.rates))
        self._optimizer.step(loss, rate * min(1, (step + 1) / _WARM_UP_STEPS))
        alarms = 1 - answers.cells.detach().softmax(1)[:, 0].cpu().numpy()
        for index, window, alarm in zip(indices, windows, alarms, strict=True):
            self._sampler.note(index, window if phase.windows else None, alarm)
        return float(loss.item())

    def save(self, checkpoint: Path, step: int) -> None:
        state = {
            "step": step,
            "network": self._network.state_dict(),
            "optimizer": self._optimizer.state_dict(),
            "alarms": torch.from_numpy(self._sampler.alarms),
        }
        checkpoints.save(checkpoint, state)

    def load(self, checkpoint: Path) -> int:
        state = checkpoints.load(checkpoint)
        self._network.load_state_dict(state["network"])
        self._optimizer.load_state_dict(state["optimizer"])
        self._sampler.restore(state["alarms"].numpy())
        return int(state["step"])
