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


@dataclass(frozen=True, slots=True)
class Views:
    size: int  # pixels a side
    colour_jitter: bool = True

    def pairs(self, pictures: NDArray[np.uint8], rng: Generator, whole_share: float = 0) -> Tensor:
        """Two views of each picture, one after the other. Some first views are the picture."""
        # Colours have their own generator, so that the crops are the same without them.
        (colour_rng,) = rng.spawn(1)
        views = []
        for picture in pictures:
            for is_whole in (rng.random() < whole_share, False):
                view = self._shrunk(picture if is_whole else _cropped(picture, rng))
                is_jittered = self.colour_jitter and not is_whole
                views.append(_jittered(view, colour_rng) if is_jittered else view)
        return as_tensor(np.stack(views))

    def whole(self, pictures: NDArray[np.uint8]) -> Tensor:
        """The pictures as the trained encoder is to see them."""
        return as_tensor(np.stack([self._shrunk(picture) for picture in pictures]))

    def _shrunk(self, picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return np.asarray(cv2.resize(picture, (self.size, self.size), interpolation=cv2.INTER_AREA))


def _cropped(picture: NDArray[np.uint8], rng: Generator) -> NDArray[np.uint8]:
    full = np.array(picture.shape[:2])
    sides = np.minimum(full, full * rng.uniform(0.55, 1.05) * rng.uniform(0.9, 1.1, 2))
    top, left = rng.uniform(0, full - sides).astype(int)
    view = picture[top : top + int(sides[0]), left : left + int(sides[1])]
    return np.ascontiguousarray(view[:, ::-1]) if rng.random() < 0.5 else view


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
