"""The first five blocks of an ImageNet ResNet-18, frozen, for the coarse kinds."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_weights

from glitchwatch.train.pretrained import IMAGENET_MEAN, IMAGENET_STD, download

WEIGHTS = "timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf"  # Apache-2.0
FEATURES = "resnet18.a1_in1k-1"  # a game's stored memory suits every model with this name
MIDDLE_CHANNELS, DEEP_CHANNELS = 128, 256
FEATURE_STEPS = 48  # features leave as bytes, so that a training set of them fits in memory

_BLOCKS = ("layer1.0", "layer1.1", "layer2.0", "layer2.1", "layer3.0")


class Backbone(nn.Module):
    """From the colour planes to features at strides 8 and 16, each between 0 and 255."""

    mean: Tensor
    std: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(IMAGENET_MEAN).view(1, 3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(IMAGENET_STD).view(1, 3, 1, 1))
        self.middle = nn.Sequential(
            nn.Conv2d(3, 64, 7, stride=2, padding=3),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(3, stride=2, padding=1),
            _Block(64, 64),
            _Block(64, 64),
            _Block(64, MIDDLE_CHANNELS),
            _Block(MIDDLE_CHANNELS, MIDDLE_CHANNELS),
        )
        self.deep = _Block(MIDDLE_CHANNELS, DEEP_CHANNELS)
        self.requires_grad_(False)

    def forward(self, colours: Tensor) -> tuple[Tensor, Tensor]:
        middle = self.middle((colours - self.mean) / self.std)
        return _compressed(middle), _compressed(self.deep(middle))

    def take_resnet(self, weights: dict[str, Tensor]) -> None:
        """Take weights under timm's names, with each normalisation folded into its convolution."""
        _fold_into(self.middle[0], weights, "conv1", "bn1")
        for name, block in zip(_BLOCKS, (*list(self.middle)[3:], self.deep), strict=True):
            assert isinstance(block, _Block)
            _fold_into(block.first, weights, f"{name}.conv1", f"{name}.bn1")
            _fold_into(block.second, weights, f"{name}.conv2", f"{name}.bn2")
            if isinstance(block.shortcut, nn.Conv2d):
                _fold_into(block.shortcut, weights, f"{name}.downsample.0", f"{name}.downsample.1")


def pretrained_backbone() -> Backbone:
    backbone = Backbone()
    backbone.take_resnet(download(*WEIGHTS))
    return backbone


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        shrinks = inputs != outputs
        self.first = nn.Conv2d(inputs, outputs, 3, stride=2 if shrinks else 1, padding=1)
        self.second = nn.Conv2d(outputs, outputs, 3, padding=1)
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride=2) if shrinks else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.second(functional.relu(self.first(x))) + self.shortcut(x))


def _fold_into(conv: nn.Module, weights: dict[str, Tensor], conv_name: str, norm_name: str) -> None:
    mean, variance, scale, shift = (
        weights[f"{norm_name}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
    )
    kernel, bias = fuse_conv_bn_weights(
        weights[f"{conv_name}.weight"], None, mean, variance, 1e-5, scale, shift
    )
    conv.load_state_dict({"weight": kernel, "bias": bias})


def _compressed(features: Tensor) -> Tensor:
    return (features.float().sqrt() * FEATURE_STEPS).clamp(max=255)
