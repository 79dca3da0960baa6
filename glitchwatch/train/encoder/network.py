"""The encoder, the game classifier that it plays against, and what their losses need."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from glitchwatch.train.encoder.backbone import Backbone

_HIDDEN, _EMBEDDING = 256, 64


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


def reverse_gradient(x: Tensor, weight: float) -> Tensor:
    """`x` unchanged. The gradient that comes back through it is multiplied by `-weight`."""
    constant = x.detach()
    return constant - weight * (x - constant)


def nt_xent(pairs: Tensor, temperature: float, games: Tensor) -> Tensor:
    """How badly each view picks out its partner, from embeddings as (picture, view, value).

    A view's rivals come from its own game, since others would reward telling games apart.
    """
    views = functional.normalize(pairs.flatten(0, 1))
    index = torch.arange(len(views), device=views.device)
    excluded = (index[:, None] == index) | (games[index // 2, None] != games[index // 2])
    similarity = (views @ views.T / temperature).masked_fill(excluded, -torch.inf)
    return functional.cross_entropy(similarity, index ^ 1)


def _perceptron(inputs: int, outputs: int) -> list[nn.Module]:
    return [
        nn.BatchNorm1d(inputs, affine=False),
        nn.Linear(inputs, _HIDDEN),
        nn.ReLU(),
        nn.Linear(_HIDDEN, outputs),
    ]
