"""The gate, which sees every frame, and the pair network, which judges what the gate picks."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from glitchwatch.detectors.change import planes, window
from glitchwatch.detectors.change.cells import COLUMNS, FEATURES, LIKENESSES, ROWS

_CELL_WIDTH, _WIDTH = 48, 64


class Gate(nn.Module):
    """In 9x16 cells, the logits of an onset, a recovery and a flicker, each against clean play."""

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(planes.PLANES, _CELL_WIDTH, 2, stride=2, bias=False)
        self.window = nn.Conv2d(window.PLANES, _CELL_WIDTH, 1, bias=False)
        self.cells = nn.Sequential(
            nn.BatchNorm2d(_CELL_WIDTH),
            nn.ReLU(inplace=True),
            nn.Conv2d(_CELL_WIDTH, _CELL_WIDTH, 1),
            nn.ReLU(inplace=True),
            _layer(_CELL_WIDTH, _WIDTH, 3, stride=2),
        )
        self.verdict = _Verdict(3)

    def forward(self, planes: Tensor, window: Tensor, colours: Tensor | None = None) -> Tensor:
        """Scaling, subtracting and swapping `colours` cost least when done to the kernel."""
        own, change, rest = self.patches.weight.tensor_split([3, 6], dim=1)
        parts = [own / 128 + change / 32, -change / 32]
        parts = parts if colours is None else [part[:, colours] for part in parts]
        kernel = torch.cat([*parts, rest / 48], dim=1)
        patches = functional.conv2d(_channels_first(planes), kernel, stride=2)
        around = functional.conv2d(_channels_first(window), self.window.weight / 48)
        return self.verdict(self.cells(patches + around))  # type: ignore[no-any-return]


class Pair(nn.Module):
    """In each cell, the logit that a frame is a broken version of another."""

    def __init__(self) -> None:
        super().__init__()
        self.dropout = nn.Dropout2d(0.15)
        self.features = _layer(2 * FEATURES, _WIDTH, 1)
        self.likeness = _layer(LIKENESSES, _WIDTH // 2, 1)
        self.cells = _layer(_WIDTH * 3 // 2, _WIDTH, 1)
        self.verdict = _Verdict(1)

    def forward(self, cells: Tensor, matches: Tensor, likeness: Tensor) -> Tensor:
        now = cells.float()
        parts = now / 64, (now - matches.float()) / 32
        features = self.features(self.dropout(_grid(torch.cat(parts, dim=2))))
        both = torch.cat([features, self.likeness(_grid(4 * (1 - likeness)))], dim=1)
        return self.verdict(self.cells(both))  # type: ignore[no-any-return]


class _Verdict(nn.Module):
    """Each cell hears its neighbours and the whole picture: if all of it changed, that is a cut."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.near = _layer(_WIDTH, _WIDTH, 3)
        self.whole = nn.Sequential(
            nn.Conv2d(2 * _WIDTH, 2 * _WIDTH, 1), nn.ReLU(), nn.Conv2d(2 * _WIDTH, _WIDTH, 1)
        )
        self.wider = nn.Sequential(
            nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1, groups=_WIDTH, bias=False),
            _layer(_WIDTH, _WIDTH, 1),
        )
        self.mixed = _layer(_WIDTH, _WIDTH, 1)
        self.logits = nn.Conv2d(_WIDTH, outputs, 1)
        assert self.logits.bias is not None
        nn.init.constant_(self.logits.bias, -6)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.near(x)
        summary = x.mean((2, 3), keepdim=True), x.amax((2, 3), keepdim=True) / 3
        x = x + self.wider(x) + self.whole(torch.cat(summary, dim=1))
        return self.logits(self.mixed(x))  # type: ignore[no-any-return]


def losses(logits: Tensor, labels: Tensor, masks: Tensor) -> Tensor:
    """For each example: of the whole picture, and of its cells. Label 0 is clean."""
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


def _channels_first(planes: Tensor) -> Tensor:
    return planes.float().permute(0, 3, 1, 2)


def _grid(rows: Tensor) -> Tensor:
    return rows.unflatten(1, (ROWS, COLUMNS)).permute(0, 3, 1, 2)  # type: ignore[no-any-return,no-untyped-call]


def _layer(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
