"""`discoloration`: the scene is all there, in the wrong colours."""

import cv2
import numpy as np

from glitchwatch.core.frame import Pixels
from glitchwatch.glitchify import regions
from glitchwatch.glitchify.canvas import Canvas, Region, flat, shrunk, to_bytes
from glitchwatch.glitchify.randomness import RandomSource


def paper_discoloration(canvas: Canvas, rand: RandomSource) -> None:
    _force_channel(canvas, rand, canvas.whole(), 0.02 + 0.28 * rand.severity)


def wide_discoloration(canvas: Canvas, rand: RandomSource) -> None:
    canvas.opacity = rand.opacity(0.6, 0.15)
    forms = {_threshold: 3, _spots: 2, _lost_channel: 1.5, _bad_bits: 1.5, _wrong_colours: 2}
    rand.weighted(forms)(canvas, rand)


def _threshold(canvas: Canvas, rand: RandomSource) -> None:
    _force_channel(canvas, rand, regions.screen_part(canvas, rand, 0.7), rand.scaled(0.02, 0.45))


def _force_channel(canvas: Canvas, rand: RandomSource, region: Region, share: float) -> None:
    """Where one channel is past a threshold, set it to a value at the other end."""
    channel, above, margin = rand.integer(0, 2), rand.chance(0.5), rand.integer(0, 40)
    patch = canvas.source[region.window].copy()
    plane = cv2.extractChannel(patch, channel)
    chosen = _extremes(plane, share, above)
    cv2.insertChannel(np.full_like(plane, margin if above else 255 - margin), patch, channel)
    canvas.fill(regions.narrowed(region, chosen), patch)


def _extremes(plane: cv2.typing.MatLike, share: float, above: bool) -> cv2.typing.MatLike:
    limit = float(np.quantile(plane[::8, ::8], 1 - share if above else share))
    return cv2.inRange(plane, (limit,), (255,)) if above else cv2.inRange(plane, (0,), (limit,))


def _spots(canvas: Canvas, rand: RandomSource) -> None:
    """Highlights or shadows that overflow into one loud colour."""
    region = regions.screen_part(canvas, rand, 0.7)
    grey = cv2.cvtColor(canvas.source[region.window], cv2.COLOR_RGB2GRAY)
    chosen = _extremes(grey, rand.scaled(0.01, 0.25), rand.chance(0.7))
    canvas.fill(regions.narrowed(region, chosen), flat(rand.vivid_colour(), region.size))


def _lost_channel(canvas: Canvas, rand: RandomSource) -> None:
    region = regions.any_part(canvas, rand, 0.45)
    table = _identity()
    table[0, :, rand.rng.permutation(3)[: rand.choice(1, 1, 2)]] = rand.choice(0, 0, 255)
    canvas.fill(region, cv2.LUT(canvas.source[region.window], table))


def _bad_bits(canvas: Canvas, rand: RandomSource) -> None:
    """Stuck data lines and sums that wrap round, which draw contours of false colour."""
    region = regions.any_part(canvas, rand, 0.5)
    table = _identity()
    median = np.median(shrunk(canvas.source, 32), axis=(0, 1))
    for channel in rand.rng.permutation(3)[: rand.integer(1, 2)]:
        values = np.arange(256)
        stuck = values ^ ((values >> rand.integer(4, 5) & 1) << rand.integer(6, 7))
        wrapped = values * 256 / (max(median[channel], 24) * rand.uniform(0.9, 1.6)) % 256
        table[0, :, channel] = stuck if rand.chance(0.5) else wrapped
    canvas.fill(region, cv2.LUT(canvas.source[region.window], table))


def _wrong_colours(canvas: Canvas, rand: RandomSource) -> None:
    """Only ever a part: all of a picture tinted or with its hues swapped could be art."""
    region = regions.any_part(canvas, rand, 0)
    tint = np.array(rand.vivid_colour()) / 255
    inverted = np.hstack([-np.eye(3), np.full((3, 1), 255)])
    tinted = np.hstack([np.diag(0.2 + 1.2 * tint), tint[:, None] * rand.uniform(40, 130)])
    swapped = np.hstack([np.roll(np.eye(3), rand.integer(1, 2), axis=0) * 1.2, tint[:, None] * 60])
    matrix = rand.choice(inverted, tinted, tinted, swapped)
    canvas.fill(region, cv2.transform(canvas.source[region.window], matrix))


def _identity() -> Pixels:
    return to_bytes(np.arange(256).repeat(3).reshape(1, 256, 3))
