"""The usual way to compare two runs: SSIM or PSNR on the best-matching frame."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from skimage.metrics import structural_similarity

from glitchwatch.capture.files.video import Video
from glitchwatch.core.frame import NS_PER_S

_SIZE, _SEARCH_SIZE = (320, 180), (64, 36)


def pixel_scores(video: Path, baseline: Sequence[Path]) -> dict[str, float]:
    """Low is bad. Two frames a second are each matched against every frame of the baseline."""
    pictures = [picture for path in baseline for picture in _read(path, 0)]
    rows = np.stack([_row(picture) for picture in pictures])
    lengths = np.square(rows).sum(axis=1)
    scores: dict[str, list[float]] = {"SSIM": [], "PSNR": []}
    for picture in _read(video, NS_PER_S // 2):
        best = pictures[int(np.argmin(lengths - 2 * rows @ _row(picture)))]
        scores["SSIM"].append(structural_similarity(picture, best, channel_axis=2))
        scores["PSNR"].append(min(60.0, cv2.PSNR(picture, best)))
    return {
        f"{name}, {summary} frame": float(np.percentile(values, percentile))
        for name, values in scores.items()
        for summary, percentile in (("worst", 0), ("tenth-percentile", 10), ("median", 50))
    }


def caught_at(false_alarms: int, good: Sequence[float], changed: Sequence[float]) -> int:
    """With the threshold that suits these very runs best, and no box asked for."""
    threshold = sorted([*good, np.inf])[false_alarms]
    return sum(score < threshold for score in changed)


@lru_cache(maxsize=4)
def _read(path: Path, every_ns: int) -> list[Any]:
    with Video(path) as video:
        frames = video.frames(every_ns)
        return [cv2.resize(frame.rgb(), _SIZE, interpolation=cv2.INTER_AREA) for frame in frames]


def _row(picture: Any) -> Any:
    small = cv2.resize(picture, _SEARCH_SIZE, interpolation=cv2.INTER_AREA)
    return small.astype(np.float32).ravel() / 255
