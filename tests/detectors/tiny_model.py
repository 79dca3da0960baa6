"""A real model file whose answers can be worked out by hand: red is `shapes`, green `shader`."""

import onnx

from glitchwatch.detectors.still.model_file import ModelInfo
from glitchwatch.train.export import save_model

GRAPH = """
<ir_version: 10, opset_import: ["" : 18]>
tiny (uint8[N, 6, 180, 320] detail, uint8[N, 24, 90, 160] texture)
    => (float[N] score, float[N, 2] specialists, float[N, 2, 180, 320] heat)
<int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[2] area = {2, 3},
 float white = {%s}> {
    colours = Slice(detail, zero, two, one)
    levels = Cast<to = 1>(colours)
    heat = Div(levels, white)
    specialists = ReduceMax<keepdims = 0>(heat, area)
    score = ReduceMax<keepdims = 0>(specialists, one)
}
"""


def write_tiny_model(path, white="255.0", **changes):
    fields = {"name": "tiny", "version": "1", "front_end": "residual-2", "threshold": 0.5}
    info = ModelInfo(**{**fields, "kinds": ("shapes", "shader"), **changes})
    save_model(onnx.parser.parse_model(GRAPH % white), info, path)
    return path
