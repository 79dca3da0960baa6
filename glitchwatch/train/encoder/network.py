"""The encoder, the game classifiers that it plays against, and what their losses need."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from glitchwatch.train.encoder.backbone import Backbone

_HIDDEN, _EMBEDDING = 256, 64
_NEWEST_SHARE, _RIDGE = 0.2, 0.03


class Projection(nn.Sequential):
    """From the backbone's features to an embedding of length 1."""

    def __init__(self, features: int, width: int) -> None:
        super().__init__(*_perceptron(features, width))
        self.width = width

    def forward(self, features: Tensor) -> Tensor:
        for layer in self:
            features = layer(features)
        return functional.normalize(features)


class Encoder(nn.Module):
    def __init__(self, backbone: Backbone, size: int) -> None:
        super().__init__()
        self.width = backbone.width(size)
        self.backbone, self.projection = backbone, Projection(self.width, _EMBEDDING)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        features = self.backbone(pictures)
        return self.projection(features), features


def game_classifier(inputs: int, games: int) -> nn.Sequential:
    """It standardises what it reads, so an encoder cannot hide a game by making its trace faint."""
    return nn.Sequential(*_perceptron(inputs, games))


class LeastSquares(nn.Module):
    """A linear game classifier that is solved for anew at each step, on recent batches.

    One that learns by steps lags, so the encoder can dodge it by moving the games about.
    """

    covariance: Tensor
    with_games: Tensor

    def __init__(self, inputs: int, games: int) -> None:
        super().__init__()
        self.register_buffer("covariance", torch.zeros(inputs, inputs))
        self.register_buffer("with_games", torch.zeros(inputs, games))

    def forward(self, vectors: Tensor, games: Tensor) -> Tensor:
        """Its squared error."""
        wanted = functional.one_hot(games, self.with_games.shape[1]).float()
        vectors, wanted = vectors - vectors.mean(0), wanted - wanted.mean(0)
        with torch.no_grad():
            self.covariance.lerp_(vectors.T @ vectors, _NEWEST_SHARE)
            self.with_games.lerp_(vectors.T @ wanted, _NEWEST_SHARE)
            steadied = self.covariance.clone()
            steadied.diagonal().add_(_RIDGE * steadied.diagonal().mean() + 1e-12)
            weights = torch.linalg.solve(steadied, self.with_games)
        return torch.square(vectors @ weights - wanted).sum(1).mean()


def reverse_gradient(x: Tensor, weight: float) -> Tensor:
    """`x` unchanged. The gradient that comes back through it is multiplied by `-weight`."""
    constant = x.detach()
    return constant - weight * (x - constant)


def nt_xent(pairs: Tensor, temperature: float) -> Tensor:
    """How badly each view picks out its partner, from embeddings as (picture, view, value)."""
    views = functional.normalize(pairs.flatten(0, 1))
    index = torch.arange(len(views), device=views.device)
    similarity = (views @ views.T / temperature).masked_fill(index[:, None] == index, -torch.inf)
    return functional.cross_entropy(similarity, index ^ 1)


def _perceptron(inputs: int, outputs: int) -> list[nn.Module]:
    return [
        nn.BatchNorm1d(inputs, affine=False),
        nn.Linear(inputs, _HIDDEN),
        nn.ReLU(),
        nn.Linear(_HIDDEN, outputs),
    ]
