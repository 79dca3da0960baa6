"""Small pictures that carry their own number, and a detector that finds magenta."""

import numpy as np

from glitchwatch.core.box import WHOLE_PICTURE, Box
from glitchwatch.core.frame import Frame
from glitchwatch.core.prediction import Prediction

BITS = 16
MAGENTA = (255, 0, 255)
GLITCH_BOX = Box(0.5, 0.5, 0.75, 0.75)


def ns(seconds):
    return round(seconds * 1e9)


def picture(number=0, glitch=False, size=(160, 96)):
    """The top eighth holds the number in binary, too faintly to look like a glitch."""
    width, height = size
    pixels = np.full((height, width, 3), (60, 90, 40), np.uint8)
    bits = number >> (np.arange(width) * BITS // width) & 1
    pixels[: height // 8] = np.where(bits, 150, 100)[:, None]
    if glitch:
        pixels[height // 2 : height * 3 // 4, width // 2 : width * 3 // 4] = MAGENTA
    return pixels


def number_in(pixels):
    height, width, _ = pixels.shape
    row = pixels[height // 16, :, 1]
    return sum(int(row[(2 * bit + 1) * width // (2 * BITS)] > 125) << bit for bit in range(BITS))


def magenta_share(pixels):
    pixels = pixels[::2, ::2]
    return float(((pixels[..., 0] > 200) & (pixels[..., 1] < 70) & (pixels[..., 2] > 200)).mean())


def has_glitch(pixels):
    return magenta_share(pixels) > 0.02


def frames(seconds, glitches=(), fps=30, size=(160, 96)):
    """`glitches` are ranges of frame numbers."""
    for number in range(round(seconds * fps)):
        glitch = any(number in span for span in glitches)
        yield Frame(picture(number, glitch, size), ns(number / fps), number)


def predicted(score, kind="missing_texture", box=WHOLE_PICTURE):
    return Prediction(score >= 0.5, score, kind, box, {kind: score}, np.eye(2, dtype=np.float32))


class MagentaModel:
    def examine(self, pictures):
        return [
            predicted(0.9, box=GLITCH_BOX) if has_glitch(p) else predicted(0.1) for p in pictures
        ]
