"""Gives a material that one real fault has outlined another fault.

A painter must guess where a surface ends. The renderer knew, so its masks are worth reusing.
"""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from glitchwatch.core.channels import difference
from glitchwatch.core.frame import Pixels

# The faults whose mask is the outline of whole materials.
OUTLINING = ("missing_texture", "texture_garbage", "wrong_texture", "black_texture")

_VISIBLE = 24  # levels of 255
_MAGENTA = np.array([1, 0, 1])


def refault(
    clean: Pixels, mask: NDArray[np.bool_], rng: Generator
) -> tuple[str, Pixels, NDArray[np.bool_]]:
    """The new fault's kind, the picture with it, and where it shows."""
    kind = str(rng.choice(list(_FAULTS), p=[0.5, 0.25, 0.25]))
    # The mask has holes where the first fault happened to match the right colour.
    material = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    faulty = clean.copy()
    cv2.copyTo(_FAULTS[kind](clean, rng), material, faulty)
    return kind, faulty, difference(faulty, clean) > _VISIBLE


def _lost_channels(clean: Pixels, rng: Generator) -> Pixels:
    """A channel that is not written keeps the clear colour, or the sky that was drawn first."""
    faulty, sky = clean.copy(), clean[: len(clean) // 8 + 1, ::8].mean((0, 1))
    left = [np.zeros(3), sky, rng.uniform(0, 255, 3)][rng.choice(3, p=[0.5, 0.3, 0.2])]
    for channel in rng.permutation(3)[: rng.integers(1, 3)]:
        faulty[..., channel] = left[channel]
    return faulty


def _black(clean: Pixels, rng: Generator) -> Pixels:
    return np.zeros_like(clean)


def _placeholder(clean: Pixels, rng: Generator) -> Pixels:
    """Magenta, flat or in the scene's broad light and shade."""
    light = cv2.resize(clean, (12, 7), interpolation=cv2.INTER_AREA).mean(2, keepdims=True) + 30
    shade = (light / light.mean()) ** rng.choice([0, 0.5, 1]) * rng.uniform(110, 300)
    colour = np.clip(shade * _MAGENTA + rng.choice([0, rng.uniform(0, 50)]), 0, 255)
    return np.asarray(cv2.resize(colour.astype(np.uint8), clean.shape[1::-1]), np.uint8)


_FAULTS = {
    "discoloration": _lost_channels,
    "black_region": _black,
    "missing_texture": _placeholder,
}
