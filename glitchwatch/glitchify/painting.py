"""Paints one glitch on one picture."""

import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels
from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.glitchify import visibility
from glitchwatch.glitchify.canvas import Canvas
from glitchwatch.glitchify.painters import PAINTERS
from glitchwatch.glitchify.randomness import RandomSource

PRESETS = tuple(PAINTERS)


@dataclass(frozen=True, slots=True, eq=False)
class Painted:
    pixels: Pixels
    mask: NDArray[np.bool_]  # where the glitch is; no pixel outside it changed
    # The part of the mask that shows: pixels that changed noticeably. For tearing, whose mask
    # is all that came from the other frame, only those along the seams.
    evidence: NDArray[np.bool_]
    visible: bool  # whether a person could see it; if not, do not label it a glitch
    severity: float

    @property
    def area(self) -> float:
        """The share of the picture that the evidence covers."""
        return np.count_nonzero(self.evidence) / self.evidence.size


def paint(
    picture: Pixels,
    kind: str,
    seed: int,
    *,
    preset: str = "wide",
    severity: float | None = None,
    other: Pixels | None = None,
    anchor: Pixels | None = None,
) -> Painted:
    """Paint a glitch on a copy of an RGB picture.

    One seed keeps a glitch in place over the frames of a video. Surfaces, and the dark corner
    where the paper's `shapes` start, are looked for in `anchor` (by default the picture): pass
    the glitch's first frame to hold those too. `other` is the second frame for tearing.
    """
    check_choices(kind, preset, severity)
    source = _checked(picture, "The picture")
    other = None if other is None else _checked(other, "The other frame", like=source)
    anchor = source if anchor is None else _checked(anchor, "The anchor", like=source)
    rng = np.random.default_rng([int(seed) % 2**64, zlib.crc32(kind.encode())])
    rand = RandomSource(rng, severity)
    canvas = Canvas(source, other, anchor)
    PAINTERS[preset][kind](canvas, rand)
    pixels, mask = canvas.finish()
    measure = visibility.of_seams if kind == "tearing" else visibility.of_change
    evidence, visible = measure(source, pixels, mask)
    return Painted(pixels, mask > 0, evidence, visible, rand.severity)


def check_choices(kind: str, preset: str, severity: float | None) -> None:
    if kind not in SINGLE_FRAME_KINDS:
        raise GlitchwatchError(
            f"{kind!r} is not a kind that can be painted. "
            f"Choose from: {', '.join(SINGLE_FRAME_KINDS)}."
        )
    if preset not in PRESETS:
        raise GlitchwatchError(f"{preset!r} is not a preset. Choose {' or '.join(PRESETS)}.")
    if severity is not None and not 0 <= severity <= 1:
        raise GlitchwatchError(f"A severity of {severity} is out of range. Give 0 to 1.")


def _checked(picture: Pixels, name: str, like: Pixels | None = None) -> Pixels:
    if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or picture.size == 0:
        raise GlitchwatchError(
            f"{name} is {picture.dtype} of shape {picture.shape}. "
            "Give RGB pixels: uint8 of shape (height, width, 3)."
        )
    if like is not None and picture.shape != like.shape:
        raise GlitchwatchError(
            f"{name} has shape {picture.shape} and the picture {like.shape}. "
            "Give frames of one size."
        )
    return np.ascontiguousarray(picture)
