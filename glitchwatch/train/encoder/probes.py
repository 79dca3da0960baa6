"""Measures what features still tell: which game they are of, and which picture."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from glitchwatch.evaluate.metrics import Rate
from glitchwatch.train.encoder.network import game_classifier

_STEPS, _BATCH = 400, 128
_CONSTANT = 1e-6  # a feature's spread


@dataclass(frozen=True, slots=True)
class Labelled:
    """One vector for each frame, and its game."""

    vectors: Tensor
    games: Tensor

    def __getitem__(self, rows: slice) -> "Labelled":
        return Labelled(self.vectors[rows], self.games[rows])


@dataclass(frozen=True, slots=True)
class Sample:
    """What one layer makes of the frames."""

    training: Labelled
    held: Labelled
    views: Tensor  # of the held-back frames, two rows for each

    def through(self, layer: Callable[[Tensor], Tensor]) -> "Sample":
        training, held = (Labelled(layer(x.vectors), x.games) for x in (self.training, self.held))
        return Sample(training, held, layer(self.views))


def accuracy(classifier: nn.Module, held: Labelled) -> Rate:
    with torch.no_grad():
        return Rate.of(classifier(held.vectors).argmax(1) == held.games)


def fresh_probe(training: Labelled, held: Labelled, *, linear: bool) -> Rate:
    """Train a new game classifier on standardised vectors, and try it on the held-back ones."""
    torch.manual_seed(0)
    mean, spread = training.vectors.mean(0), training.vectors.std(0)
    spread = spread.where(spread > _CONSTANT, torch.inf)  # it has nothing to teach
    vectors, counts = (training.vectors - mean) / spread, training.games.bincount()
    shape = vectors.shape[1], len(counts)
    probe = nn.Linear(*shape) if linear else game_classifier(*shape)
    optimizer = torch.optim.AdamW(probe.parameters(), fused=True)
    for step in range(_STEPS):
        optimizer.param_groups[0]["lr"] = (0.03 if linear else 0.005) * (1 - step / _STEPS)
        chosen = torch.multinomial(1 / counts[training.games], _BATCH, replacement=True)
        optimizer.zero_grad()
        loss = functional.cross_entropy(probe(vectors[chosen]), training.games[chosen])
        torch.autograd.backward(loss)
        optimizer.step()
    return accuracy(probe.eval(), Labelled((held.vectors - mean) / spread, held.games))


def effective_rank(vectors: Tensor) -> float:
    """How many directions the vectors spread in: the exponential entropy of their singular values.

    Vectors that are all alike give 0.
    """
    singular = torch.linalg.svdvals(vectors.double() - vectors.double().mean(0))
    if not singular.sum() > 0:
        return 0.0
    return float(torch.special.entr(singular / singular.sum()).sum().exp())


def retrieval(pairs: Tensor, games: Tensor | None = None) -> Rate:
    """How often a picture's first view is nearest to its own second view, among everyone's.

    With `games`, among its own game's only, so that knowing the game is no help.
    """
    first, second = functional.normalize(pairs - pairs.mean((0, 1)), dim=2).unbind(1)
    similarity = first @ second.T
    if games is not None:
        similarity = similarity.masked_fill(games[:, None] != games, -torch.inf)
    return Rate.of(similarity.argmax(1) == torch.arange(len(pairs)))
