"""Stage 2: the contrastive loss, and game classifiers behind gradient reversal."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from rich.progress import Progress
from torch import Tensor, nn
from torch.nn import functional

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.train import checkpoints
from glitchwatch.train.encoder.network import (
    Encoder,
    LeastSquares,
    game_classifier,
    nt_xent,
    reverse_gradient,
)
from glitchwatch.train.encoder.sources import Source

_CHECKPOINTS = 8
_MEMORY_VIEWS, _REPLAYED_VIEWS = 512, 128
_RAMP_SHARE = 0.1
_LEAST_SQUARES_WEIGHT = 6


@dataclass(frozen=True, slots=True)
class Schedule:
    steps: int
    games: int = 10  # in a batch
    pictures: int = 4  # of each of those games
    reversal: float = 1.0  # the paper's lambda
    temperature: float = 0.1
    adversary_steps: int = 4  # more, on recent features, after each step of the encoder
    backbone_rate: float = 3e-4
    projection_rate: float = 1e-3
    adversary_rate: float = 2e-3
    seed: int = 0


class AdversarialModel(nn.Module):
    """An encoder, with adversaries that read its features and adversaries that read its embedding.

    With only the latter, the projection would do all the hiding, and the backbone none.
    """

    def __init__(self, encoder: Encoder, games: int) -> None:
        super().__init__()
        self.encoder = encoder
        widths = {"features": encoder.width, "embedding": encoder.projection.width}
        self.adversaries = nn.ModuleDict({n: game_classifier(w, games) for n, w in widths.items()})
        self.solved = nn.ModuleDict({n: LeastSquares(w, games) for n, w in widths.items()})

    def layers(self, features: Tensor) -> dict[str, Tensor]:
        return {"features": features, "embedding": self.encoder.projection(features)}

    def naming_loss(self, layers: dict[str, Tensor], games: Tensor) -> Tensor:
        guesses = (self.adversaries[name](vectors) for name, vectors in layers.items())
        return torch.stack([functional.cross_entropy(each, games) for each in guesses]).sum()


def fine_tune(
    adversarial: AdversarialModel,
    source: Source,
    games: NDArray[np.int64],
    schedule: Schedule,
    checkpoint: Path,
    progress: Progress,
) -> None:
    """Run the schedule, or what its checkpoint leaves of it. `games` has each picture's."""
    run = _Run(adversarial, schedule)
    if checkpoint.exists():
        run.restore(checkpoint)
    members = [np.flatnonzero(games == game) for game in np.unique(games)]
    # The backbone keeps its normalisation's statistics: these batches are small and uneven.
    adversarial.train().encoder.backbone.eval()
    for step in progress.track(range(run.step, schedule.steps), description="Fine-tuning"):
        rng = np.random.default_rng([schedule.seed, step])
        chosen = _batch(members, schedule, rng)
        pairs = source(chosen, rng)
        run.advance(pairs, torch.from_numpy(games[chosen]).to(pairs.device), rng)
        if (schedule.steps - run.step) % max(10, schedule.steps // _CHECKPOINTS) == 0:
            checkpoints.save(checkpoint, run.state())
    adversarial.eval()


class _Run:
    """All that changes in fine-tuning, and so all that a checkpoint holds."""

    def __init__(self, adversarial: AdversarialModel, schedule: Schedule) -> None:
        self.adversarial, self.schedule, self.step = adversarial, schedule, 0
        self.memory: list[Tensor] = []  # recent features, and their games
        encoder = adversarial.encoder
        parts = encoder.backbone, encoder.projection, adversarial.adversaries
        groups = [{"params": list(part.parameters())} for part in parts]
        self.optimizer = torch.optim.AdamW(groups, betas=(0.5, 0.99), fused=True)

    def advance(self, pairs: Tensor, games: Tensor, rng: Generator) -> None:
        plan, done = self.schedule, self.step / self.schedule.steps
        ramp = min(1.0, (self.step + 1) / (_RAMP_SHARE * plan.steps))
        # The encoder slows to a stop and the adversaries do not, so they end up to date.
        pace = ramp * min(1.0, 2 * (1 - done))
        rates = plan.backbone_rate * pace, plan.projection_rate * pace, plan.adversary_rate
        for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
            group["lr"] = rate
        features, views_games = pairs.flatten(0, 1), games.repeat_interleave(2)
        layers = self.adversarial.layers(features)
        content = nt_xent(layers["embedding"].view(len(pairs), 2, -1), plan.temperature)
        reversed_ = {name: reverse_gradient(x, plan.reversal * ramp) for name, x in layers.items()}
        solved = sum(self.adversarial.solved[name](x, views_games) for name, x in reversed_.items())
        naming = self.adversarial.naming_loss(reversed_, views_games)
        self._optimise(content + naming + _LEAST_SQUARES_WEIGHT * solved)
        self._replay(features.detach(), views_games, rng)
        self.step += 1

    def _replay(self, features: Tensor, games: Tensor, rng: Generator) -> None:
        if self.memory:
            features = torch.cat([features, self.memory[0]])[:_MEMORY_VIEWS]
            games = torch.cat([games, self.memory[1]])[:_MEMORY_VIEWS]
        self.memory = [features, games]
        with torch.no_grad():
            layers = self.adversarial.layers(features)
        for _ in range(self.schedule.adversary_steps):
            chosen = torch.from_numpy(rng.permutation(len(games))[:_REPLAYED_VIEWS])
            some = {name: vectors[chosen] for name, vectors in layers.items()}
            self._optimise(self.adversarial.naming_loss(some, games[chosen]))

    def _optimise(self, loss: Tensor) -> None:
        if not loss.isfinite():
            raise GlitchwatchError(
                f"Training diverged at step {self.step + 1}. Try a lower --lambda or another "
                "backbone, with a new --out."
            )
        self.optimizer.zero_grad()
        torch.autograd.backward(loss)
        self.optimizer.step()

    def state(self) -> dict[str, Any]:
        parts = {"model": self.adversarial.state_dict(), "optimizer": self.optimizer.state_dict()}
        return {**parts, "step": self.step, "memory": self.memory}

    def restore(self, checkpoint: Path) -> None:
        state = checkpoints.load(checkpoint, self.adversarial.encoder.backbone.mean.device)
        self.adversarial.load_state_dict(state["model"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.step, self.memory = state["step"], state["memory"]


def _batch(members: list[NDArray[np.int64]], plan: Schedule, rng: Generator) -> NDArray[np.int64]:
    """Games count alike, however many pictures each has."""
    games = rng.permutation(len(members))[: plan.games]
    return np.concatenate([rng.permutation(members[game])[: plan.pictures] for game in games])
