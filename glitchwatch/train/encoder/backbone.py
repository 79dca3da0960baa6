"""Loads a timm model, and wraps it to turn pictures into one feature vector each."""

import contextlib
import importlib
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save
from torch import Tensor, nn

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system.atomic import write_atomically

CONVNEXT = "convnext_tiny.in12k_ft_in1k"  # Apache-2.0
_CONVNEXT_REVISION = "aa096f03029c7f0ec052013f64c819b34f8ad790"

_NMS_SCHEMA = "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"


class Backbone(nn.Module):
    """From RGB levels, 0 to 255, to the timm model's pooled features, by `early` and then `late`.

    Unless `all_layers` learn, a ConvNeXt is frozen up to its last stage, which has over half of its
    weights and does a sixth of its work. What `early` gives can then be stored.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, model: Any, *, all_layers: bool = True) -> None:
        super().__init__()
        self.model = model.eval().to(memory_format=torch.channels_last)
        self.has_frozen_stages = not all_layers and isinstance(model, import_timm().models.ConvNeXt)
        if self.has_frozen_stages:
            # The gradients of depthwise kernels, which are few, would be half of a step's work.
            depthwise = [block.conv_dw for block in model.stages[-1].blocks]
            nn.ModuleList([model.stem, model.stages[:-1], *depthwise]).requires_grad_(False)
        for name in ("mean", "std"):
            levels = 255 * torch.tensor(model.pretrained_cfg[name]).view(1, -1, 1, 1)
            self.register_buffer(name, levels)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.late(self.early(pictures))

    def early(self, pictures: Tensor) -> Tensor:
        levels = (pictures - self.mean) / self.std
        return self.model.stages[:-1](self.model.stem(levels)) if self.has_frozen_stages else levels

    def late(self, early: Tensor) -> Tensor:
        net = self.model
        features: Tensor = (
            net.forward_head(net.norm_pre(net.stages[-1](early)))
            if self.has_frozen_stages
            else net(early)
        )
        return features.float()

    def width(self, size: int) -> int:
        """How many features a picture of `size` pixels a side gives."""
        with torch.no_grad():
            return int(self(self.mean.expand(1, 3, size, size)).shape[1])

    def save(self, path: Path) -> None:
        """Under timm's names, so that timm loads the file."""
        weights = self.model.state_dict()
        write_atomically(
            path, save({name: value.cpu().contiguous() for name, value in weights.items()})
        )


def timm_model(name: str, size: int, *, pretrained: bool) -> Any:
    """Without its classifier, and ready for pictures of `size` pixels a side."""
    timm = import_timm()
    if ":" not in name and not timm.is_model(name):
        raise GlitchwatchError(
            f"{name!r} is not a timm model. Give a name such as {CONVNEXT} or resnet18."
        )
    source = f"hf-hub:timm/{name}@{_CONVNEXT_REVISION}" if name == CONVNEXT and pretrained else name
    try:
        config = timm.get_pretrained_cfg(name) if ":" not in name else None
        sized = {"img_size": size} if config and config.fixed_input_size else {}
        return timm.create_model(source, pretrained=pretrained, num_classes=0, **sized)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise GlitchwatchError(
            f"Cannot load the backbone {name}: {cause}\nPretrained weights are fetched from "
            "huggingface.co once, and then cached. Check the name and the connection."
        ) from error


def import_timm() -> Any:
    """timm imports torchvision, though its models use none of torchvision's compiled operators.

    Those do not load beside another build of torch, such as a CPU-only one. torchvision 0.28 allows
    for that everywhere but in describing two of them, so these are declared, with no code behind.
    """
    try:
        importlib.import_module("torchvision")
    except RuntimeError:
        for operator in ("nms", "qnms"):
            with contextlib.suppress(RuntimeError):  # declared already
                torch.library.define(f"torchvision::{operator}", _NMS_SCHEMA)
    try:
        return importlib.import_module("timm")
    except (ImportError, RuntimeError) as error:
        raise GlitchwatchError(
            f"Cannot import timm ({error}). Install torch and torchvision from the same source."
        ) from error


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")
