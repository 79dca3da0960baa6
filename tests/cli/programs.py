"""Runs glitchwatch as users do, with a real model file that finds magenta."""

import json
import subprocess
import sys
from contextlib import contextmanager

import av
import onnx

from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.detectors.still.model_file import ModelInfo
from glitchwatch.train.export import save_model

GLITCHWATCH = [sys.executable, "-m", "glitchwatch"]
PATIENCE_S = 900

_GRAPH = """
<ir_version: 10, opset_import: ["" : 18]>
magenta (uint8[N, 6, 180, 320] detail, uint8[N, 24, 90, 160] texture)
    => (float[N] score, float[N, 14] specialists, float[N, 14, 9, 16] heat)
<int64[1] zero = {0}, int64[1] one = {1}, int64[1] three = {3}, int64[2] area = {2, 3},
 float[1, 3, 1, 1] mix = {0.002, -0.004, 0.002}, float low = {0}, float high = {0.99},
 float[1, 14, 1, 1] shares = {0.1, 0.3, 0.6, 0, 0, 0, 0, 0, 0, 0, 1, 0.4, 0, 0}> {
    colours = Slice(detail, zero, three, one)
    levels = Cast<to = 1>(colours)
    cells = AveragePool<kernel_shape = [20, 20], strides = [20, 20]>(levels)
    mixed = Conv(cells, mix)
    amount = Clip(mixed, low, high)
    heat = Mul(amount, shares)
    specialists = ReduceMax<keepdims = 0>(heat, area)
    score = ReduceMax<keepdims = 0>(specialists, one)
}
"""


def write_magenta_model(path):
    fields = {"name": "magenta", "version": "1", "front_end": "residual-2", "threshold": 0.8}
    save_model(onnx.parser.parse_model(_GRAPH), ModelInfo(kinds=SINGLE_FRAME_KINDS, **fields), path)
    return path


def write_video(path, frames):
    frames = list(frames)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=1000, options={"preset": "ultrafast"})
        stream.width, stream.height = frames[0].size
        for frame in frames:
            picture = av.VideoFrame.from_ndarray(frame.pixels, format="rgb24")
            picture.pts = round(frame.time_ns / 1e6)
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return path


def run(*arguments, **options):
    command = [*GLITCHWATCH, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, **options)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@contextmanager
def started(*arguments, **options):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True, **options}
    with subprocess.Popen([*GLITCHWATCH, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def next_event(process, name):
    for line in process.stdout:
        if (event := json.loads(line))["event"] == name:
            return event
    raise AssertionError(f"it ended without a '{name}' event")
