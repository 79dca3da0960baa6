"""The paper's small network: convolution, max-pool, convolution, max-pool, softmax."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from glitchwatch.train.paper.graph import Graph

_FILTERS = 8, 16
_EPOCHS = 12
_BATCH = 32
_LEARNING_RATE = 1e-2


class _Network(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(channels, _FILTERS[0], 3, padding=1)
        self.second = nn.Conv2d(*_FILTERS, 3, padding=1)
        # A softmax over two classes is the sigmoid of one margin.
        self.last = nn.Linear(_FILTERS[1], 1)

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        hidden = torch.max_pool2d(self.first(planes), 2).relu()
        # The second pool spans the picture: a glitch is the same glitch wherever it falls.
        margins: torch.Tensor = self.last(self.second(hidden).amax((2, 3)).relu())
        return margins[:, 0]


@dataclass(frozen=True, slots=True)
class Cnn:
    network: _Network
    scale: NDArray[np.float32]
    offset: NDArray[np.float32]

    def margins(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        planes = torch.from_numpy(features * self.scale + self.offset)
        with torch.no_grad():
            return (
                torch.cat([self.network(part) for part in torch.split(planes, 256)])
                .double()
                .numpy()
            )

    def emit(self, graph: Graph, features: str) -> str:
        network = self.network
        hidden = _convolved(graph, graph.scaled(features, self.scale, self.offset), network.first)
        hidden = graph.op("Relu", graph.op("MaxPool", hidden, kernel_shape=[2, 2], strides=[2, 2]))
        hidden = graph.op("GlobalMaxPool", _convolved(graph, hidden, network.second))
        rows = graph.op("Flatten", graph.op("Relu", hidden))
        return graph.affine(rows, _array(network.last.weight).T, _array(network.last.bias))


def fit_cnn(features: NDArray[np.float32], glitched: NDArray[np.bool_], seed: int) -> Cnn:
    """`features` is pictures x channels x rows x columns."""
    scale = 1 / (features.std((0, 2, 3), keepdims=True) + 1e-3)
    offset = -features.mean((0, 2, 3), keepdims=True) * scale
    planes = torch.from_numpy(features * scale + offset)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = _Network(features.shape[1])
        _train(network, planes, torch.from_numpy(glitched))
    return Cnn(network, scale, offset)


def _train(network: _Network, planes: torch.Tensor, glitched: torch.Tensor) -> None:
    optimiser = torch.optim.Adam(network.parameters(), _LEARNING_RATE)
    positives, negatives = torch.where(glitched)[0], torch.where(~glitched)[0]
    each = min(len(positives), len(negatives))
    for epoch in range(_EPOCHS):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - epoch / _EPOCHS)
        drawn = torch.cat(
            [rows[torch.randperm(len(rows))[:each]] for rows in (positives, negatives)]
        )
        for rows in torch.split(drawn[torch.randperm(len(drawn))], _BATCH):
            loss = nn.functional.binary_cross_entropy_with_logits(
                network(planes[rows]), glitched[rows].float()
            )
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()


def _convolved(graph: Graph, planes: str, layer: nn.Conv2d) -> str:
    weights = graph.constant(_array(layer.weight)), graph.constant(_array(layer.bias))
    return graph.op("Conv", planes, *weights, pads=[1, 1, 1, 1])


def _array(parameter: torch.Tensor | None) -> NDArray[np.float32]:
    assert parameter is not None
    return parameter.detach().numpy()
