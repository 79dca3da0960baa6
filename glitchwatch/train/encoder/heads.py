"""The small glitch detector that is trained on each variant's frozen features."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from glitchwatch.train.encoder.backbone import Backbone
from glitchwatch.train.encoder.cells import Example
from glitchwatch.train.encoder.views import as_tensor

_HEADS, _HIDDEN, _BATCH = 3, 64, 512
_GLITCHED_CELLS, _CLEAN_CELLS = 64, 160  # taken from an example, at most
_HOTTEST_CELLS = 8


class CellBackbone(Backbone):
    """The part of a ResNet that the default model reads: `layer2`, and the first of `layer3`.

    What comes before `layer2` is frozen. It is half of the work, which all variants then share.
    """

    def forward(self, pictures: Tensor) -> Tensor:
        layers = self._layers(self.trunk(pictures))
        return torch.cat([layer.mean((2, 3)) for layer in layers], 1)

    def trunk(self, pictures: Tensor) -> Tensor:
        net = self.model
        with torch.no_grad():
            stem = net.act1(net.bn1(net.conv1(self.standardised(pictures.to(self.mean.device)))))
            features: Tensor = net.layer1(net.maxpool(stem))
        return features

    def cells(self, trunk: Tensor) -> Tensor:
        """As (picture, cell, feature), compressed by a square root as in the default model."""
        middle, deep = (layer.sqrt() for layer in self._layers(trunk))
        deep = functional.interpolate(deep, scale_factor=2.0)
        both = torch.cat([middle, deep[:, :, : middle.shape[2], : middle.shape[3]]], 1)
        return both.flatten(2).transpose(1, 2)

    def _layers(self, trunk: Tensor) -> tuple[Tensor, Tensor]:
        middle = self.model.layer2(trunk)
        return middle, self.model.layer3[0](middle)


def train_heads(
    backbones: Sequence[CellBackbone], examples: Iterable[Example], steps: int, seed: int
) -> list[list[nn.Module]]:
    """Several for each backbone, from different seeds. All backbones' see the same cells."""
    rng, taken, truths = np.random.default_rng(seed), [], []
    for example in examples:
        glitched = rng.permutation(np.flatnonzero(example.glitched))[:_GLITCHED_CELLS]
        clean = rng.permutation(np.flatnonzero(example.clean))[:_CLEAN_CELLS]
        chosen = torch.from_numpy(np.concatenate([glitched, clean]))
        taken.append([cells[chosen].half() for cells in _cell_features(backbones, example)])
        truths += [1.0] * len(glitched) + [0.0] * len(clean)
    wanted = torch.tensor(truths, device=backbones[0].mean.device)
    return [
        [_trained_head(cells, wanted, steps, seed + index) for index in range(_HEADS)]
        for cells in map(torch.cat, zip(*taken, strict=True))
    ]


def picture_scores(
    backbones: Sequence[CellBackbone], heads: list[list[nn.Module]], example: Example
) -> list[list[float]]:
    """For each backbone's each head, the mean logit of the hottest cells."""
    with torch.no_grad():
        return [
            [float(head(cells)[:, 0].topk(_HOTTEST_CELLS).values.mean()) for head in own]
            for own, cells in zip(heads, _cell_features(backbones, example), strict=True)
        ]


def _cell_features(backbones: Sequence[CellBackbone], example: Example) -> list[Tensor]:
    with torch.no_grad():
        trunk = backbones[0].trunk(as_tensor(example.pixels[None]))
        return [backbone.cells(trunk)[0] for backbone in backbones]


def _trained_head(cells: Tensor, wanted: Tensor, steps: int, seed: int) -> nn.Module:
    torch.manual_seed(seed)
    width = cells.shape[1]
    head = nn.Sequential(
        nn.BatchNorm1d(width, affine=False),
        nn.Linear(width, _HIDDEN),
        nn.ReLU(),
        nn.Linear(_HIDDEN, 1),
    ).to(cells.device)
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.1, fused=True)
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = 0.005 * (1 - step / steps)
        chosen = torch.randint(len(cells), (_BATCH,))
        logits = head(cells[chosen].float())[:, 0]
        optimizer.zero_grad()
        torch.autograd.backward(functional.binary_cross_entropy_with_logits(logits, wanted[chosen]))
        optimizer.step()
    return head.eval()
