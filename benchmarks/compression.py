"""What JPEG does to a model's verdicts on a corpus's validation games, and what it costs.

python benchmarks/compression.py CORPUS [--quality N] [--model NAME_OR_FILE] [--every N]
"""

import argparse
import json
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from glitchwatch.capture.wire import compress, to_pixels
from glitchwatch.cli.commands.capture import DEFAULT_QUALITY
from glitchwatch.core.frame import Frame
from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.detectors.ensemble import Ensemble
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--quality", type=int, default=DEFAULT_QUALITY)
    parser.add_argument("--model", default="default")
    parser.add_argument("--every", type=int, default=1, help="take every Nth picture")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    model, verdicts, costs = Ensemble(arguments.model), {}, []
    for name, picture in pictures(arguments.corpus, arguments.every):
        received, cost = round_trip(picture, arguments.quality)
        costs.append(cost)
        findings = model.examine([picture, received])
        verdicts.setdefault(name, []).append([finding.glitch for finding in findings])
    print(f"{'':18}{'frames':>7}{'flagged raw':>13}{'as JPEG':>9}{'only as JPEG':>14}")
    for name, pairs in verdicts.items():
        raw, jpeg = np.array(pairs).T
        print(f"{name:18}{len(raw):7}{raw.sum():13}{jpeg.sum():9}{(jpeg & ~raw).sum():14}")
    size_bytes, pack_s, unpack_s = np.mean(costs, 0) * 1280 * 720
    print(
        f"A mean 720p frame is {size_bytes / 1000:.0f} kB, and takes {pack_s * 1000:.1f} ms of CPU"
        f" to compress and {unpack_s * 1000:.1f} ms to unpack."
    )


if __name__ == "__main__":
    main()
