"""CPU time to paint each kind on a 1080p frame, on one thread. Exits 1 if a kind is too slow.

python benchmarks/glitchify.py [--seeds N] [PICTURE...]
"""

import argparse
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from glitchwatch.core.kinds import PAPER_KINDS, SINGLE_FRAME_KINDS
from glitchwatch.glitchify import PRESETS, paint

TARGET_MS = 50
BUNDLED = sorted((Path(__file__).parents[1] / "tests" / "data").glob("freedoom-*.webp"))


def measure(frames, preset, kind, seeds):
    times_ms, visible = [], 0
    for seed in range(seeds):
        start = time.process_time()
        painted = paint(frames[seed % len(frames)], kind, seed, preset=preset)
        times_ms.append((time.process_time() - start) * 1000)
        visible += painted.visible
    return times_ms, visible


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", nargs="*", type=Path, default=BUNDLED)
    parser.add_argument("--seeds", type=int, default=40)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    frames = [
        np.array(Image.open(path).convert("RGB").resize((1920, 1080)))
        for path in arguments.pictures
    ]
    too_slow = False
    print(f"{'preset':7}{'kind':17}{'mean ms':>8}{'p95':>6}{'max':>6}{'visible':>9}")
    for preset in PRESETS:
        for kind in PAPER_KINDS if preset == "paper" else SINGLE_FRAME_KINDS:
            times_ms, visible = measure(frames, preset, kind, arguments.seeds)
            mean, p95 = np.mean(times_ms), np.percentile(times_ms, 95)
            too_slow |= p95 >= TARGET_MS
            share = visible / arguments.seeds
            print(f"{preset:7}{kind:17}{mean:8.0f}{p95:6.0f}{max(times_ms):6.0f}{share:9.0%}")
    return int(too_slow)


if __name__ == "__main__":
    sys.exit(main())
