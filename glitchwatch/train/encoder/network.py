"""The encoder, the game classifier that it plays against, and the contrastive loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from glitchwatch.train.encoder.backbone import Backbone

_HIDDEN = 256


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
    def __init__(self, backbone: Backbone, size: int, embedding: int = 64) -> None:
        super().__init__()
        self.width = backbone.width(size)
        self.backbone, self.projection = backbone, Projection(self.width, embedding)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        features = self.backbone(pictures)
        return self.projection(features), features


def game_classifier(inputs: int, games: int) -> nn.Sequential:
    """It standardises what it reads, so an encoder cannot hide a game by making its trace faint."""
    return nn.Sequential(*_perceptron(inputs, games))


def nt_xent(pairs: Tensor, temperature: float, groups: Tensor | None = None) -> Tensor:
    """How badly each view picks out its partner, from embeddings as (picture, view, value).

    With `groups`, one for each picture, a view has negatives in its own group only.
    """
    views = functional.normalize(pairs.flatten(0, 1))
    index = torch.arange(len(views), device=views.device)
    excluded = index[:, None] == index
    if groups is not None:
        excluded |= groups[index // 2, None] != groups[index // 2]
    similarity = (views @ views.T / temperature).masked_fill(excluded, -torch.inf)
    return functional.cross_entropy(similarity, index ^ 1)


def _perceptron(inputs: int, outputs: int) -> list[nn.Module]:
    return [
        nn.BatchNorm1d(inputs, affine=False),
        nn.Linear(inputs, _HIDDEN),
        nn.ReLU(),
        nn.Linear(_HIDDEN, outputs),
    ]
