"""The head that reads DINOv2's patches."""

from torch import Tensor, nn

from glitchwatch.detectors import dinov2
from glitchwatch.detectors.still.second_stage import KINDS
from glitchwatch.train.heads.layers import WIDTH, Verdict, layer

_FEATURES = len(dinov2.BLOCKS) * dinov2.WIDTH


class Head(nn.Module):
    """For each patch, the logit of each kind against clean."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Dropout2d(0.3),
            layer(_FEATURES, 2 * WIDTH, 1),
            layer(2 * WIDTH, WIDTH, 1),
            Verdict(len(KINDS)),
        )

    def forward(self, patches: Tensor) -> Tensor:
        grid = patches.reshape(-1, dinov2.ROWS, dinov2.COLUMNS, _FEATURES).permute(0, 3, 1, 2)
        return self.layers(grid.float() / dinov2.FEATURE_STEPS)  # type: ignore[no-any-return]
