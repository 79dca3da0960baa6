"""Stage 2: the contrastive loss, and a game classifier behind gradient reversal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from rich.progress import Progress
from torch import Tensor, nn
from torch.nn import functional

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system.atomic import write_atomically_with
from glitchwatch.train.encoder.frames import Frames
from glitchwatch.train.encoder.network import Encoder, game_classifier, nt_xent
from glitchwatch.train.encoder.views import Views
from glitchwatch.train.reversal import reverse_gradient

# Gives the backbone's features for two views of each chosen picture: (picture, view, feature).
Source: TypeAlias = Callable[[NDArray[np.int64], Generator], Tensor]

_CHECKPOINTS = 8
_MEMORY_VIEWS, _REPLAYED_VIEWS = 512, 128
_RAMP_SHARE = 0.1


@dataclass(frozen=True, slots=True)
class Phase:
    name: str
    steps: int
    games: int  # in a batch
    pictures: int  # of each of those games
    contrastive: bool = True
    reversal: float = 1.0  # the paper's lambda
    negatives_from_own_game: bool = True
    temperature: float = 0.2
    adversary_steps: int = 4  # more, on recent features, after each step of the encoder
    backbone_rate: float = 1e-4
    projection_rate: float = 1e-3
    adversary_rate: float = 2e-3
    seed: int = 0


class AdversarialModel(nn.Module):
    """An encoder and its adversary, which reads the embedding or else the backbone's features."""

    def __init__(self, encoder: Encoder, games: int, *, reads_features: bool = False) -> None:
        super().__init__()
        self.encoder, self.reads_features = encoder, reads_features
        inputs = encoder.width if reads_features else encoder.projection.width
        self.adversary = game_classifier(inputs, games)

    def loss(self, pairs: Tensor, games: Tensor, phase: Phase, reversal: float) -> Tensor:
        features = pairs.flatten(0, 1)
        embeddings = self.encoder.projection(features)
        adversary_input = reverse_gradient(
            features if self.reads_features else embeddings, reversal
        )
        loss = functional.cross_entropy(self.adversary(adversary_input), games.repeat_interleave(2))
        if not phase.contrastive:
            return loss
        groups = games if phase.negatives_from_own_game else None
        return loss + nt_xent(embeddings.unflatten(0, (-1, 2)), phase.temperature, groups)

    def adversary_input(self, features: Tensor) -> Tensor:
        """What the adversary reads."""
        with torch.no_grad():
            return features if self.reads_features else self.encoder.projection(features)


def live_views(encoder: Encoder, frames: Frames, views: Views) -> Source:
    def features(chosen: NDArray[np.int64], rng: Generator) -> Tensor:
        pairs = views.pairs(frames.pixels[chosen], rng).to(encoder.backbone.mean.device)
        found: Tensor = encoder.backbone(pairs.flatten(0, 1))
        return found.view(len(chosen), 2, -1)

    return features


def fine_tune(
    adversarial: AdversarialModel,
    source: Source,
    games: NDArray[np.int64],
    phase: Phase,
    checkpoint: Path,
    progress: Progress,
) -> None:
    """Run the phase, or what its checkpoint leaves of it. `games` has each picture's."""
    run = _Run(adversarial, phase)
    if checkpoint.exists():
        run.restore(checkpoint)
    members = [np.flatnonzero(games == game) for game in np.unique(games)]
    # The backbone keeps its normalisation's statistics: these batches are small and uneven.
    adversarial.train().encoder.backbone.eval()
    for step in progress.track(range(run.step, phase.steps), description=phase.name):
        rng = np.random.default_rng([phase.seed, step])
        chosen = _batch(members, phase, rng)
        pairs = source(chosen, rng)
        run.advance(pairs, torch.from_numpy(games[chosen]).to(pairs.device), rng)
        if (phase.steps - run.step) % max(10, phase.steps // _CHECKPOINTS) == 0:
            write_atomically_with(checkpoint, partial(torch.save, run.state()))
    adversarial.eval()


class _Run:
    """All that changes during a phase, and so all that a checkpoint holds."""

    def __init__(self, adversarial: AdversarialModel, phase: Phase) -> None:
        self.adversarial, self.phase, self.step = adversarial, phase, 0
        self.memory: list[Tensor] = []  # recent features, and their games
        parts = adversarial.encoder.backbone, adversarial.encoder.projection, adversarial.adversary
        groups = [{"params": list(part.parameters())} for part in parts]
        self.optimizer = torch.optim.AdamW(groups, betas=(0.5, 0.99), fused=True)

    def advance(self, pairs: Tensor, games: Tensor, rng: Generator) -> None:
        phase, done = self.phase, self.step / self.phase.steps
        ramp = min(1.0, (self.step + 1) / (_RAMP_SHARE * phase.steps))
        # The encoder slows to a stop and the adversary does not, so the adversary ends up to date.
        pace = ramp * min(1.0, 2 * (1 - done))
        rates = phase.backbone_rate * pace, phase.projection_rate * pace, phase.adversary_rate
        for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
            group["lr"] = rate
        self._optimise(self.adversarial.loss(pairs, games, phase, phase.reversal * ramp))
        self._replay(pairs.detach().flatten(0, 1), games.repeat_interleave(2), rng)
        self.step += 1

    def _replay(self, features: Tensor, games: Tensor, rng: Generator) -> None:
        if self.memory:
            features = torch.cat([features, self.memory[0]])[:_MEMORY_VIEWS]
            games = torch.cat([games, self.memory[1]])[:_MEMORY_VIEWS]
        self.memory = [features, games]
        adversary_input = self.adversarial.adversary_input(features)
        for _ in range(self.phase.adversary_steps):
            chosen = torch.from_numpy(rng.permutation(len(games))[:_REPLAYED_VIEWS])
            guesses = self.adversarial.adversary(adversary_input[chosen])
            self._optimise(functional.cross_entropy(guesses, games[chosen]))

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
        parts = {"contest": self.adversarial.state_dict(), "optimizer": self.optimizer.state_dict()}
        return {**parts, "step": self.step, "memory": self.memory}

    def restore(self, checkpoint: Path) -> None:
        device = self.adversarial.encoder.backbone.mean.device
        try:
            state = torch.load(checkpoint, map_location=device, weights_only=True)
            self.adversarial.load_state_dict(state["contest"])
            self.optimizer.load_state_dict(state["optimizer"])
            self.step, self.memory = state["step"], state["memory"]
        except Exception as error:  # torch has no one class for a damaged file
            raise GlitchwatchError(
                f"The checkpoint {checkpoint} is damaged. Delete it to repeat that part."
            ) from error


def _batch(members: list[NDArray[np.int64]], phase: Phase, rng: Generator) -> NDArray[np.int64]:
    """Games count alike, however many pictures each has."""
    games = rng.permutation(len(members))[: phase.games]
    return np.concatenate([rng.permutation(members[game])[: phase.pictures] for game in games])
