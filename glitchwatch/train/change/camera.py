"""Films a scene anew: another framing, frame rate, palette and recorder."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from glitchwatch.core.frame import Pixels


class Camera:
    """It is the same for clean and broken pictures, so that nothing it does tells them apart."""

    def __init__(self, rng: Generator, picture: Pixels) -> None:
        self._rng = rng
        size = np.array(picture.shape[:2])
        kept = (size / (rng.uniform(1, 1.8) if rng.random() < 0.4 else 1)).astype(int)
        top, left = rng.integers(0, size - kept + 1)
        self._window = slice(top, top + kept[0]), slice(left, left + kept[1])
        # Sampling a large frame leaves fine textures sparkling.
        self._sampling = cv2.INTER_NEAREST if rng.random() < 0.35 else cv2.INTER_LINEAR
        order = np.eye(3)[rng.permutation(3) if rng.random() < 0.3 else np.arange(3)]
        colourful = rng.uniform(0.5, 1.5)
        self._mixer = order * colourful + (1 - colourful) / 3
        curve = (np.arange(256) / 255) ** np.exp(rng.normal(-0.1, 0.25)) * rng.uniform(0.8, 1.2)
        self._curve = (curve * 255).clip(0, 255).astype(np.uint8)
        self._grain = rng.uniform(0.02, 0.1) * (rng.random() < 0.15)
        self._blurs = rng.random() < 0.15
        self._quality = int(rng.integers(40, 90)) if rng.random() < 0.25 else None
        self._jitter = rng.random() < 0.08  # as temporal anti-aliasing leaves

    def framed(self, picture: Any, size: tuple[int, int]) -> Any:
        return cv2.resize(picture[self._window], size, interpolation=cv2.INTER_AREA)

    def filmed(self, picture: Pixels, size: tuple[int, int], sampled: bool = False) -> Pixels:
        part = picture[self._window]
        if self._jitter:
            part = part[self._rng.integers(2) :, self._rng.integers(2) :]
        shot: Any = cv2.resize(
            part, size, interpolation=self._sampling if sampled else cv2.INTER_LINEAR
        )
        shot = cv2.LUT(cv2.transform(shot, self._mixer), self._curve)
        if self._blurs:
            shot = cv2.GaussianBlur(shot, (3, 3), 0)
        if self._grain:
            noise = cv2.merge([self._rng.integers(0, 256, shot.shape[:2], np.uint8)] * 3)
            shot = cv2.addWeighted(shot, 1, noise, self._grain, -128 * self._grain)
        if self._quality:
            jpeg = cv2.imencode(".jpg", shot, [cv2.IMWRITE_JPEG_QUALITY, self._quality])[1]
            shot = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
        return np.asarray(shot, np.uint8)
