"""The gate, which sees every frame, and the pair network, which judges what the gate picks."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from glitchwatch.detectors.change import planes, window
from glitchwatch.detectors.change.cells import COLUMNS, FEATURES, LIKENESSES, ROWS
from glitchwatch.train.heads.layers import WIDTH, Verdict, layer

_CELL_WIDTH = 48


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
            layer(_CELL_WIDTH, WIDTH, 3, stride=2),
        )
        self.verdict = Verdict(3)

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
        self.features = layer(2 * FEATURES, WIDTH, 1)
        self.likeness = layer(LIKENESSES, WIDTH // 2, 1)
        self.cells = layer(WIDTH * 3 // 2, WIDTH, 1)
        self.verdict = Verdict(1)

    def forward(self, cells: Tensor, matches: Tensor, likeness: Tensor) -> Tensor:
        now = cells.float()
        parts = now / 64, (now - matches.float()) / 32
        features = self.features(self.dropout(_grid(torch.cat(parts, dim=2))))
        both = torch.cat([features, self.likeness(_grid(4 * (1 - likeness)))], dim=1)
        return self.verdict(self.cells(both))  # type: ignore[no-any-return]


def _channels_first(planes: Tensor) -> Tensor:
    return planes.float().permute(0, 3, 1, 2)


def _grid(rows: Tensor) -> Tensor:
    return rows.unflatten(1, (ROWS, COLUMNS)).permute(0, 3, 1, 2)  # type: ignore[no-any-return,no-untyped-call]
