"""The last layers of a network that gives logits for each cell, and its loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH = 64
CLEAN = 0  # a label; the others count the network's outputs from 1


class Verdict(nn.Module):
    """Each cell hears its neighbours and the whole picture: if all of it changed, that is a cut."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.near = layer(WIDTH, WIDTH, 3)
        self.whole = nn.Sequential(
            nn.Conv2d(2 * WIDTH, 2 * WIDTH, 1), nn.ReLU(), nn.Conv2d(2 * WIDTH, WIDTH, 1)
        )
        self.wider = nn.Sequential(
            nn.Conv2d(WIDTH, WIDTH, 3, padding=1, groups=WIDTH, bias=False),
            layer(WIDTH, WIDTH, 1),
        )
        self.mixed = layer(WIDTH, WIDTH, 1)
        self.logits = nn.Conv2d(WIDTH, outputs, 1)
        assert self.logits.bias is not None
        nn.init.constant_(self.logits.bias, -6)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.near(x)
        summary = x.mean((2, 3), keepdim=True), x.amax((2, 3), keepdim=True) / 3
        x = x + self.wider(x) + self.whole(torch.cat(summary, dim=1))
        return self.logits(self.mixed(x))  # type: ignore[no-any-return]


def losses(logits: Tensor, labels: Tensor, masks: Tensor) -> Tensor:
    """For each example: of the whole picture, and of its cells."""
    shares = functional.adaptive_avg_pool2d(
        masks[:, None].float(), (logits.size(2), logits.size(3))
    )
    # Thin lines fill no cell, so a share counts against the fullest.
    shares = (shares / shares.amax((2, 3), keepdim=True).clamp(1, 85)).clamp(max=1)
    # The cells' odds add up to the picture's, so a cell's own logit is lower than its odds.
    by_cell = functional.binary_cross_entropy_with_logits(
        logits.logsumexp(1, keepdim=True) + 1, shares, reduction="none"
    )
    whole = functional.pad(logits.logsumexp((2, 3)), (1, 0))
    return 2 * by_cell.mean((1, 2, 3)) + functional.cross_entropy(whole, labels, reduction="none")


def layer(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
