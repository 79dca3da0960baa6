"""The specialists: one shared trunk, and a heat map and a score for each kind."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.detectors.residual import CHANNELS
from glitchwatch.train.default.backbone import (
    DEEP_CHANNELS,
    FEATURE_STEPS,
    MIDDLE_CHANNELS,
    Backbone,
)

KINDS = len(SINGLE_FRAME_KINDS)
SPECIALISTS = KINDS + 1  # the last asks only whether something is wrong

# Dots fill a few cells and triangulation all of them, so each specialist learns how to weigh
# the means of its hottest 2, 6, 20 and 64 cells.
_POOL_SIZES = (2, 6, 20, 64)
_CLEAN_PRIOR_LOGIT = 5.0


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Specialists(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            _conv(CHANNELS, 32, size=2, stride=2),
            _conv(32, 32, stride=2),
            _conv(32, 32),
            _conv(32, 64, stride=2),
        )
        self.from_middle = nn.Sequential(_conv(MIDDLE_CHANNELS, 64, size=1), nn.Dropout2d(0.1))
        self.local = _conv(64, 64)
        self.down = _conv(64, 96, stride=2)
        self.from_deep = nn.Sequential(_conv(DEEP_CHANNELS, 96, size=1), nn.Dropout2d(0.1))
        self.region = _conv(96, 96)
        self.whole = nn.Conv2d(96, 96, 1)
        self.wider = _conv(96, 96)
        self.up = _conv(96, 64, size=1)
        # A tear is one whole row or column.
        self.rows, self.columns = nn.Conv2d(64, 64, 1), nn.Conv2d(64, 64, 1)
        self.mix = _conv(64, 64, size=1)
        self.cells = nn.Conv2d(64, 1 + KINDS, 1)
        self.pool_weights = nn.Parameter(torch.zeros(SPECIALISTS, len(_POOL_SIZES)))
        self.pool_bias = nn.Parameter(torch.zeros(SPECIALISTS))
        with torch.no_grad():
            assert self.cells.bias is not None
            self.cells.bias[0] = _CLEAN_PRIOR_LOGIT

    def forward(self, planes: Tensor, middle: Tensor, deep: Tensor) -> tuple[Tensor, Tensor]:
        """Each cell's logits (clean first), and each specialist's logit for the whole picture."""
        fine = self.fine(planes / 64 - 1) + self.from_middle(middle / FEATURE_STEPS)
        local = fine + self.local(fine)
        region = self.down(local) + self.from_deep(deep / FEATURE_STEPS)
        region = region + self.region(region)
        region = region + self.wider(region + self.whole(region.mean((2, 3), keepdim=True)))
        context = functional.interpolate(self.up(region), scale_factor=2.0)
        joined = local + context[:, :, : local.shape[2], : local.shape[3]]
        lines = self.rows(local.mean(3, keepdim=True)) + self.columns(local.mean(2, keepdim=True))
        cells = self.cells(self.mix(joined + lines))
        return cells, self._pooled(cells)

    def _pooled(self, cells: Tensor) -> Tensor:
        logits = cells.flatten(2)
        anything = logits[:, 1:].logsumexp(1, keepdim=True) - logits[:, :1]
        # Among kinds the likeliest keeps its odds against clean, and the others lose theirs.
        kinds = anything + logits[:, 1:].log_softmax(1) * 2
        hottest = torch.cat([kinds, anything], 1).topk(_POOL_SIZES[-1]).values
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
    """What is exported: from the front end's bytes to `score`, `specialists` and `heat`."""

    def __init__(self, backbone: Backbone, specialists: Specialists, combiner: Combiner) -> None:
        super().__init__()
        self.backbone, self.specialists, self.combiner = backbone, specialists, combiner

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        planes = planes.float()
        cells, logits = self.specialists(planes, *self.backbone(planes[:, :3]))
        heat = cells.softmax(1)[:, 1:]
        return self.combiner(logits).sigmoid(), logits[:, :KINDS].sigmoid(), heat
