"""The random views of a picture that contrastive learning pulls together."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

_LUMA = np.array([0.299, 0.587, 0.114])
_JITTER_CHANCE, _GREY_CHANCE = 0.8, 0.2
_JITTER, _HUE_TURNS = 0.4, 0.1  # SimCLR's colour distortion, at half strength
_SHIFT = 0.35  # of a view's side, each way, so that two small views still overlap


@dataclass(frozen=True, slots=True)
class Views:
    size: int  # pixels a side
    colour_jitter: bool = True
    windows: bool = False  # small parts at about the picture's own scale, not most of it shrunk

    def pairs(self, pictures: NDArray[np.uint8], rng: Generator) -> Tensor:
        """Two views of each picture, as (picture, view, colour, row, column)."""
        # Colours have their own generator, so that the crops are the same without them.
        (colour_rng,) = rng.spawn(1)
        views = []
        for picture in pictures:
            centre = rng.uniform(0.1, 0.9, 2)
            for _ in range(2):
                view = self._crop(picture, centre, rng)
                views.append(_jittered(view, colour_rng) if self.colour_jitter else view)
        return torch.unflatten(as_tensor(np.stack(views)), 0, (-1, 2))

    def whole(self, pictures: NDArray[np.uint8]) -> Tensor:
        """The pictures as the trained encoder is to see them."""
        if not self.windows:
            pictures = np.stack([self._shrunk(picture) for picture in pictures])
        return as_tensor(pictures)

    def _crop(
        self, picture: NDArray[np.uint8], centre: NDArray[np.float64], rng: Generator
    ) -> NDArray[np.uint8]:
        full = np.array(picture.shape[:2])
        if self.windows:
            sides = np.minimum(full, self.size * rng.uniform(0.8, 1.3, 2))
            corner = centre * full + sides * (rng.uniform(-_SHIFT, _SHIFT, 2) - 0.5)
        else:
            sides = np.minimum(full, full * rng.uniform(0.55, 1.05) * rng.uniform(0.9, 1.1, 2))
            corner = rng.uniform(0, full - sides)
        top, left = np.clip(corner, 0, full - sides).astype(int)
        view = self._shrunk(picture[top : top + int(sides[0]), left : left + int(sides[1])])
        return np.ascontiguousarray(view[:, ::-1]) if rng.random() < 0.5 else view

    def _shrunk(self, picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return np.asarray(cv2.resize(picture, (self.size, self.size), interpolation=cv2.INTER_AREA))


def as_tensor(pictures: NDArray[np.uint8]) -> Tensor:
    """Channels come first in the shape and stay last in memory, which convolves fastest."""
    return torch.from_numpy(pictures).permute(0, 3, 1, 2).float()


def _jittered(view: NDArray[np.uint8], rng: Generator) -> NDArray[np.uint8]:
    brightness, contrast, saturation, turns = 1.0, 1.0, 1.0, 0.0
    if rng.random() < _JITTER_CHANCE:
        brightness, contrast, saturation = rng.uniform(1 - _JITTER, 1 + _JITTER, 3)
        turns = rng.uniform(-_HUE_TURNS, _HUE_TURNS)
    if rng.random() < _GREY_CHANCE:
        saturation = 0.0
    # A change of hue is a rotation about the grey axis.
    hue = cv2.Rodrigues(np.full(3, 2 * math.pi * turns / math.sqrt(3)))[0]
    colours = (saturation * np.eye(3) + (1 - saturation) * _LUMA) @ hue
    offset = np.full((3, 1), (1 - contrast) * (cv2.mean(view)[:3] @ _LUMA))
    return np.asarray(cv2.transform(view, brightness * np.hstack([contrast * colours, offset])))
