"""What JPEG does to a model's verdicts on a corpus's validation games, and what it costs."""

import json
import time

import cv2
import numpy as np
from PIL import Image

from glitchwatch.capture.hooks.wire import compress, to_pixels
from glitchwatch.cli.commands.capture import DEFAULT_QUALITY
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Frame
from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.doctor.benchmark.figures import Figure
from glitchwatch.glitchify import paint
from glitchwatch.sdk.protocol import FrameMessage, PixelFormat

STILLS_PER_PAINTED = 3


def pictures(corpus, every):
    games = json.loads((corpus / "manifest.json").read_text())["games"]
    games = [game for game in games if game["split"] == "validation"]
    for group, name in (("stills", "clean"), ("faults", "renderer faults")):
        items = [item for game in games for item in game.get(group, [])]
        for number, item in enumerate(items[::every]):
            picture = np.array(Image.open(corpus / item["path"]).convert("RGB"))
            yield name, picture
            seed, rest = divmod(number, STILLS_PER_PAINTED)
            if group == "stills" and not rest:
                painted = paint(picture, SINGLE_FRAME_KINDS[seed % len(SINGLE_FRAME_KINDS)], seed)
                if painted.visible:
                    yield "painted glitches", painted.pixels


def round_trip(picture, quality):
    """The picture as a daemon gets it, and its bytes and CPU-seconds at each end, by the pixel."""
    height, width = picture.shape[:2]
    data = cv2.cvtColor(picture, cv2.COLOR_RGB2BGRA).tobytes()
    message = FrameMessage(bytes(16), width, height, width * 4, PixelFormat.BGRA, data)
    start_s = time.thread_time()
    packed = compress(message, quality)
    packed_s = time.thread_time()
    pixels, order = to_pixels(packed)
    cost = np.array([len(packed.data), packed_s - start_s, time.thread_time() - packed_s])
    return Frame(pixels, 0, 0, order).rgb(), cost / (width * height)


def figures(bench):
    if bench.corpus is None:
        raise GlitchwatchError("It needs --corpus.")
    cv2.setNumThreads(1)
    model, verdicts, costs = Ensemble(bench.model), {}, []
    for name, picture in pictures(bench.corpus, 100 if bench.short else 3):
        received, cost = round_trip(picture, DEFAULT_QUALITY)
        costs.append(cost)
        predictions = model.examine([picture, received])
        verdicts.setdefault(name, []).append([prediction.glitch for prediction in predictions])
    for name, pairs in verdicts.items():
        raw, jpeg = np.array(pairs).T
        yield Figure(f"{len(raw)} {name}: flagged as JPEG", jpeg.sum(), "frames", "raw", raw.sum())
        yield Figure(f"{len(raw)} {name}: only as JPEG", (jpeg & ~raw).sum(), "frames")
    size_bytes, pack_s, unpack_s = np.mean(costs, 0) * 1280 * 720
    yield Figure("a mean 720p frame", size_bytes / 1000, "kB", "BGRA", 1280 * 720 * 4 / 1000)
    yield Figure("CPU to compress it", pack_s * 1000, "ms")
    yield Figure("CPU to unpack it", unpack_s * 1000, "ms")
