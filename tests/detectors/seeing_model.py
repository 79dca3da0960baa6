"""A real model file with every optional output. Magenta is `missing_texture`, and cyan `shader`."""

import numpy as np
import onnx
from onnx import numpy_helper

from glitchwatch.detectors.still.model_file import ModelInfo
from glitchwatch.train.export import save_model

MAGENTA, CYAN, LIME = (255, 0, 255), (0, 255, 255), (60, 255, 0)
FAINT_CYAN = (0, 175, 175)  # flagged, but not blatantly
LEFT, RIGHT = (0.1, 0.2, 0.35, 0.6), (0.6, 0.4, 0.9, 0.8)

_GRAPH = """
<ir_version: 10, opset_import: ["" : 18]>
seeing (uint8[N, 6, 180, 320] detail, uint8[N, 24, 90, 160] texture) => (
    float[N] score, float[N, 2] specialists, float[N, 2, 23, 40] heat,
    float[N, 128, 23, 40] features_middle, float[N, 256, 12, 20] features_deep)
<int64[1] zero = {0}, int64[1] one = {1}, int64[1] three = {3}, int64[2] area = {2, 3},
 float[3, 3, 1, 1] mix = {0, 0, 0, 0.05, -0.1, 0.05, -0.1, 0.05, 0.05},
 float[3] bias = {0, -16, -16}> {
    colours = Slice(detail, zero, three, one)
    levels = Cast<to = 1>(colours)
    cells = AveragePool<kernel_shape = [8, 8], strides = [8, 8], ceil_mode = 1>(levels)
    logits = Conv(cells, mix, bias)
    chances = Softmax<axis = 1>(logits)
    heat = Slice(chances, one, three, one)
    specialists = ReduceMax<keepdims = 0>(heat, area)
    anything = ReduceSum(heat, one)
    hottest = ReduceMax<keepdims = 0>(anything, area)
    score = ReduceMax<keepdims = 0>(hottest, one)
    features_middle = Conv(cells, middle)
    coarse = AveragePool<kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1>(cells)
    features_deep = Conv(coarse, deep)
}
"""


def write_seeing_model(path, **changes):
    model, rng = onnx.parser.parse_model(_GRAPH), np.random.default_rng(0)
    for name, channels in (("middle", 128), ("deep", 256)):
        weights = rng.normal(0, 0.3, (channels, 3, 1, 1)).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(weights, name))
    fields = {"name": "seeing", "version": "1", "front_end": "residual-2", "threshold": 0.5}
    fields |= {"features": "toy-1", "gains": (1, 1), "offsets": (0, 0)}
    save_model(model, ModelInfo(kinds=("missing_texture", "shader"), **fields | changes), path)
    return path


def scene(number, *patches):
    """Earthy blocks that differ with the number, under patches of (colour, box)."""
    rng = np.random.default_rng(number)
    blocks = rng.integers((70, 50, 20), (150, 110, 70), (9, 16, 3), np.uint8)
    pixels = blocks.repeat(20, 0).repeat(20, 1)
    for colour, (left, top, right, bottom) in patches:
        pixels[round(top * 180) : round(bottom * 180), round(left * 320) : round(right * 320)] = (
            colour
        )
    return pixels
