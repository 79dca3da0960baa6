"""The second paper's adversarial loss, on the specialists' own features."""

from torch import Tensor, nn
from torch.nn import functional

from glitchwatch.train.default.network import TRUNK_CHANNELS
from glitchwatch.train.reversal import reverse_gradient


class Adversary(nn.Module):
    """Learns to name the game, while its reversed gradient teaches the trunk to hide it."""

    def __init__(self, games: int, weight: float) -> None:
        super().__init__()
        self._weight = weight
        self.classify = nn.Sequential(
            nn.BatchNorm1d(TRUNK_CHANNELS),
            nn.Linear(TRUNK_CHANNELS, 128),
            nn.ReLU(),
            nn.Linear(128, games),
        )

    def forward(self, trunk: Tensor, games: Tensor) -> Tensor:
        features = reverse_gradient(trunk.mean((2, 3)), self._weight)
        return functional.cross_entropy(self.classify(features), games)
