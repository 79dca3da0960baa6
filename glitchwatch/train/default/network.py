"""The specialists: one shared trunk, and a heat map and a score for each kind."""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.detectors.still.residual2.pooling import DETAIL_CHANNELS, TEXTURE_CHANNELS
from glitchwatch.train.default.backbone import (
    DEEP_CHANNELS,
    FEATURE_STEPS,
    MIDDLE_CHANNELS,
    Backbone,
)

KINDS = len(SINGLE_FRAME_KINDS)
SPECIALISTS = KINDS + 1  # the last asks only whether something is wrong
_TRUNK_CHANNELS = 64

# Dots fill a few cells and triangulation all of them, so each specialist learns how to weigh
# the means of its hottest 2, 6, 20 and 64 cells.
_POOL_SIZES = (2, 6, 20, 64)
_CLEAN_PRIOR_LOGIT = 5.0


class Outputs(NamedTuple):
    cells: Tensor  # each cell's logits, clean first
    specialists: Tensor  # each specialist's logit for the whole picture


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _tiles(inputs: int, outputs: int, size: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, size, bias=False), nn.BatchNorm2d(outputs)
    )


class Specialists(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.from_detail = _tiles(DETAIL_CHANNELS, 48, size=4)
        self.from_texture = _tiles(TEXTURE_CHANNELS, 48, size=2)
        self.fine = nn.Sequential(nn.ReLU(inplace=True), _conv(48, 32), _conv(32, 64, stride=2))
        self.from_middle = _conv(MIDDLE_CHANNELS, 64, size=1)
        self.local = _conv(64, 64)
        self.down = _conv(64, 96, stride=2)
        self.from_deep = _conv(DEEP_CHANNELS, 96, size=1)
        self.region = _conv(96, 96)
        self.whole = nn.Conv2d(96, 96, 1)
        self.wider = _conv(96, 96)
        self.up = _conv(96, 64, size=1)
        # A tear is one whole row or column.
        self.rows, self.columns = nn.Conv2d(64, 64, 1), nn.Conv2d(64, 64, 1)
        self.mix = _conv(64, _TRUNK_CHANNELS)
        self.cells = nn.Conv2d(_TRUNK_CHANNELS, 1 + KINDS, 1)
        self.pool_weights = nn.Parameter(torch.zeros(SPECIALISTS, len(_POOL_SIZES)))
        self.pool_bias = nn.Parameter(torch.zeros(SPECIALISTS))
        with torch.no_grad():
            assert self.cells.bias is not None
            self.cells.bias[0] = _CLEAN_PRIOR_LOGIT

    def forward(self, detail: Tensor, texture: Tensor, middle: Tensor, deep: Tensor) -> Outputs:
        tiles = self.from_detail(detail / 64 - 1.5) + self.from_texture(texture / 64 - 1)
        fine = self.fine(tiles) + self._dropped(self.from_middle(middle / FEATURE_STEPS))
        local = fine + self.local(fine)
        region = self.down(local) + self._dropped(self.from_deep(deep / FEATURE_STEPS))
        region = region + self.region(region)
        region = region + self.wider(region + self.whole(region.mean((2, 3), keepdim=True)))
        context = functional.interpolate(self.up(region), scale_factor=2.0)
        joined = local + context[:, :, : local.shape[2], : local.shape[3]]
        lines = self.rows(local.mean(3, keepdim=True)) + self.columns(local.mean(2, keepdim=True))
        cells = self.cells(self.mix(joined + lines)).float()
        return Outputs(cells, self._pooled(cells))

    def fold(self) -> Self:
        """Fold each normalisation into its convolution, as the model file has it."""
        for block in list(self.eval().modules()):
            if isinstance(block, nn.Sequential) and isinstance(block[1], nn.BatchNorm2d):
                assert isinstance(block[0], nn.Conv2d)
                block[0], block[1] = fuse_conv_bn_eval(block[0], block[1]), nn.Identity()
        return self

    def _dropped(self, features: Tensor) -> Tensor:
        return functional.dropout2d(features, 0.1, self.training)

    def _pooled(self, cells: Tensor) -> Tensor:
        # Each kind's odds are against clean alone, so a look-alike of one kind hides no other.
        odds = cells[:, 1:].flatten(2) - cells[:, :1].flatten(2)
        hottest = torch.cat([odds, odds.logsumexp(1, keepdim=True)], 1).topk(_POOL_SIZES[-1]).values
        means = torch.stack([hottest[..., :size].mean(2) for size in _POOL_SIZES], 2)
        return (means * self.pool_weights.softmax(1)).sum(2) + self.pool_bias


class Combiner(nn.Module):
    """A soft maximum of calibrated specialists: one is enough, and a noisy one counts for less."""

    def __init__(self) -> None:
        super().__init__()
        self.log_gain = nn.Parameter(torch.zeros(SPECIALISTS))
        self.offset = nn.Parameter(torch.zeros(SPECIALISTS))

    def calibrated(self, specialists: Tensor) -> Tensor:
        return specialists * self.log_gain.exp() + self.offset

    def forward(self, specialists: Tensor) -> Tensor:
        return self.calibrated(specialists).logsumexp(1)


class WholeModel(nn.Module):
    """What is exported: from the front end's bytes to the outputs in docs/training.md."""

    def __init__(self, backbone: Backbone, specialists: Specialists, combiner: Combiner) -> None:
        super().__init__()
        self.backbone, self.specialists, self.combiner = backbone, specialists, combiner

    def forward(self, detail: Tensor, texture: Tensor) -> tuple[Tensor, ...]:
        detail = detail.float()
        features = self.backbone(detail[:, :3])
        cells, logits = self.specialists(detail, texture.float(), *features)
        heat = cells.softmax(1)[:, 1:]
        return self.combiner(logits).sigmoid(), logits[:, :KINDS].sigmoid(), heat, *features
