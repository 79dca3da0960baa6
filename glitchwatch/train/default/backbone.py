"""The first five blocks of an ImageNet ResNet-18, frozen, for the coarse kinds."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from glitchwatch.core.errors import GlitchwatchError

WEIGHTS = "timm/resnet18.a1_in1k"  # Apache-2.0
MIDDLE_CHANNELS, DEEP_CHANNELS = 128, 256
FEATURE_STEPS = 48  # features leave as bytes, so that a training set of them fits in memory

_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Backbone(nn.Module):
    """From the colour planes to features at strides 8 and 16, each between 0 and 255."""

    mean: Tensor
    std: Tensor

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(_IMAGENET_MEAN).view(1, 3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(_IMAGENET_STD).view(1, 3, 1, 1))
        self.middle = nn.Sequential(
            _folded(weights, "conv1", "bn1", stride=2),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(3, stride=2, padding=1),
            *(_Block(weights, name) for name in ("layer1.0", "layer1.1", "layer2.0", "layer2.1")),
        )
        self.deep = _Block(weights, "layer3.0")
        self.requires_grad_(False)

    def forward(self, colours: Tensor) -> tuple[Tensor, Tensor]:
        middle = self.middle((colours - self.mean) / self.std)
        return _compressed(middle), _compressed(self.deep(middle))


def pretrained_backbone() -> Backbone:
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    try:
        return Backbone(load_file(hf_hub_download(WEIGHTS, "model.safetensors")))
    except Exception as error:
        raise GlitchwatchError(
            f"Cannot download the backbone {WEIGHTS} from huggingface.co "
            f"({type(error).__name__}). Training needs to reach it once; it is then cached."
        ) from error


class _Block(nn.Module):
    def __init__(self, weights: dict[str, Tensor], name: str) -> None:
        super().__init__()
        shrinks = f"{name}.downsample.0.weight" in weights
        self.first = _folded(weights, f"{name}.conv1", f"{name}.bn1", stride=2 if shrinks else 1)
        self.second = _folded(weights, f"{name}.conv2", f"{name}.bn2", stride=1)
        self.shortcut: nn.Module = nn.Identity()
        if shrinks:
            self.shortcut = _folded(weights, f"{name}.downsample.0", f"{name}.downsample.1", 2)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.second(functional.relu(self.first(x))) + self.shortcut(x))


def _folded(weights: dict[str, Tensor], conv_name: str, norm_name: str, stride: int) -> nn.Conv2d:
    outputs, inputs, size, _ = weights[f"{conv_name}.weight"].shape
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    norm = nn.BatchNorm2d(outputs)
    for module, name in ((conv, conv_name), (norm, norm_name)):
        module.load_state_dict({key: weights[f"{name}.{key}"] for key in module.state_dict()})
    return fuse_conv_bn_eval(conv.eval(), norm.eval())


def _compressed(features: Tensor) -> Tensor:
    return (features.sqrt() * FEATURE_STEPS).clamp(max=255)
