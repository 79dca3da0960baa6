"""Turns the published DINOv2-S into the shipped backbone: one input size, and 8-bit weights."""

import logging
import tempfile
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from glitchwatch.detectors.dinov2 import BLOCKS, COLUMNS, FEATURE_STEPS, PATCH, ROWS, WIDTH
from glitchwatch.train.export import save_graph
from glitchwatch.train.pretrained import IMAGENET_MEAN, IMAGENET_STD, download
from glitchwatch.train.tracing import graph_of

WEIGHTS = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"  # Apache-2.0

_HEADS, _TRAINED_SIDE = 6, 37


class Dinov2(nn.Module):
    """From RGB bytes to each patch's features after some of the blocks, as signed bytes."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self._weights = weights
        self.blocks = nn.ModuleList(_Block(weights, number) for number in range(max(BLOCKS)))

    def forward(self, picture: Tensor) -> Tensor:
        tokens, kept = self._embedded(picture), []
        for number, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if number in BLOCKS:
                kept.append(functional.layer_norm(tokens[:, 1:], (WIDTH,)))
        return (torch.stack(kept, dim=2) * FEATURE_STEPS).round().clamp(-127, 127).to(torch.int8)

    def _embedded(self, picture: Tensor) -> Tensor:
        kernel, bias, places, first = (
            self._weights[f"embeddings.{name}"]
            for name in (
                "patch_embeddings.projection.weight",
                "patch_embeddings.projection.bias",
                "position_embeddings",
                "cls_token",
            )
        )
        colours = (picture / 255 - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_STD)
        patches = functional.conv2d(colours.permute(0, 3, 1, 2), kernel, bias, stride=PATCH)
        return torch.cat([first, patches.flatten(2).mT], dim=1) + places


class _Block(nn.Module):
    """Each normalisation's and layer's scale is folded into the matrix beside it."""

    def __init__(self, weights: dict[str, Tensor], number: int) -> None:
        super().__init__()

        def part(*names: str) -> tuple[Tensor, Tensor]:
            weight, bias = (
                torch.cat([weights[f"encoder.layer.{number}.{name}.{end}"] for name in names])
                for end in ("weight", "bias")
            )
            return weight, bias

        def scaled(name: str, scale: str) -> nn.Linear:
            (weight, bias), by = part(name), weights[f"encoder.layer.{number}.{scale}.lambda1"]
            return _linear(weight * by[:, None], bias * by)

        def normalised(norm: str, *names: str) -> nn.Linear:
            (weight, bias), (scale, shift) = part(*names), part(norm)
            return _linear(weight * scale, bias + weight @ shift)

        attention = (f"attention.attention.{name}" for name in ("query", "key", "value"))
        self.queries = normalised("norm1", *attention)
        self.attended = scaled("attention.output.dense", "layer_scale1")
        self.wider = normalised("norm2", "mlp.fc1")
        self.narrower = scaled("mlp.fc2", "layer_scale2")

    def forward(self, tokens: Tensor) -> Tensor:
        parts = self.queries(_normal(tokens)).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(*parts).transpose(1, 2).flatten(2)
        tokens = tokens + self.attended(attended)
        return tokens + self.narrower(functional.gelu(self.wider(_normal(tokens))))  # type: ignore[no-any-return]


def pretrained() -> Dinov2:
    weights = download(*WEIGHTS)
    first, places = weights["embeddings.position_embeddings"].tensor_split([1], dim=1)
    grid = places.transpose(1, 2).reshape(1, WIDTH, _TRAINED_SIDE, _TRAINED_SIDE)
    places = functional.interpolate(grid, (ROWS, COLUMNS), mode="bicubic", antialias=True)
    weights["embeddings.position_embeddings"] = torch.cat([first, places.flatten(2).mT], dim=1)
    return Dinov2(weights).eval()


def export_backbone(path: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic

    picture = torch.zeros(1, ROWS * PATCH, COLUMNS * PATCH, 3, dtype=torch.uint8)
    graph = graph_of(pretrained(), {"picture": picture}, ["features"])
    graph.graph.ClearField("value_info")
    logging.disable(logging.WARNING)  # it advises steps that change nothing here
    with tempfile.TemporaryDirectory() as folder:
        # Seven bits, since processors without VNNI overflow on eight and would answer otherwise.
        small = Path(folder, path.name)
        quantize_dynamic(graph, small, ["MatMul"], per_channel=True, reduce_range=True)
        save_graph(onnx.load(small), {"weights": "@".join(WEIGHTS)}, path)
    logging.disable(logging.NOTSET)


def _normal(tokens: Tensor) -> Tensor:
    return functional.layer_norm(tokens, (WIDTH,), eps=1e-6)


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0])
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer
