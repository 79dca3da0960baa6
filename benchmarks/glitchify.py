"""CPU time to paint each kind on a 1080p frame, on one thread."""

import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from glitchwatch.core.kinds import PAPER_KINDS, SINGLE_FRAME_KINDS
from glitchwatch.doctor.benchmark.figures import Figure
from glitchwatch.glitchify import PRESETS, paint

TARGET_MS = 50
BUNDLED = sorted((Path(__file__).parents[1] / "tests" / "data").glob("freedoom-*.webp"))


def measure(frames, preset, kind, seeds):
    times_ms = []
    for seed in range(seeds):
        start = time.process_time()
        paint(frames[seed % len(frames)], kind, seed, preset=preset)
        times_ms.append((time.process_time() - start) * 1000)
    return times_ms


def figures(bench):
    cv2.setNumThreads(1)
    frames = [np.array(Image.open(path).convert("RGB").resize((1920, 1080))) for path in BUNDLED]
    for preset in PRESETS:
        for kind in PAPER_KINDS if preset == "paper" else SINGLE_FRAME_KINDS:
            times_ms = measure(frames, preset, kind, 1 if bench.short else 40)
            mean_ms, p95_ms = np.mean(times_ms), np.percentile(times_ms, 95)
            yield Figure(f"{preset} {kind}: p95", p95_ms, "ms", "its mean", mean_ms, TARGET_MS)
