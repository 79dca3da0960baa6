"""`discoloration`: the scene is all there, in the wrong colours."""

import cv2
import numpy as np

from glitchwatch.core.frame import Pixels
from glitchwatch.glitchify import regions
from glitchwatch.glitchify.canvas import Canvas, Region, flat, shrunk, to_bytes
from glitchwatch.glitchify.dice import Dice


def paper_discoloration(canvas: Canvas, dice: Dice) -> None:
    _force_channel(canvas, dice, canvas.whole(), 0.02 + 0.28 * dice.severity)


def wide_discoloration(canvas: Canvas, dice: Dice) -> None:
    canvas.opacity = dice.opacity(0.6, 0.15)
    forms = {_threshold: 3, _spots: 2, _lost_channel: 1.5, _bad_bits: 1.5, _wrong_colours: 2}
    dice.weighted(forms)(canvas, dice)


def _threshold(canvas: Canvas, dice: Dice) -> None:
    _force_channel(canvas, dice, regions.screen_part(canvas, dice, 0.7), dice.graded(0.02, 0.45))


def _force_channel(canvas: Canvas, dice: Dice, region: Region, share: float) -> None:
    """Where one channel is past a threshold, set it to a value at the other end."""
    channel, above, margin = dice.whole(0, 2), dice.chance(0.5), dice.whole(0, 40)
    patch = canvas.source[region.window].copy()
    plane = cv2.extractChannel(patch, channel)
    chosen = _extremes(plane, share, above)
    cv2.insertChannel(np.full_like(plane, margin if above else 255 - margin), patch, channel)
    canvas.fill(regions.narrowed(region, chosen), patch)


def _extremes(plane: cv2.typing.MatLike, share: float, above: bool) -> cv2.typing.MatLike:
    limit = float(np.quantile(plane[::8, ::8], 1 - share if above else share))
    return cv2.inRange(plane, (limit,), (255,)) if above else cv2.inRange(plane, (0,), (limit,))


def _spots(canvas: Canvas, dice: Dice) -> None:
    """Highlights or shadows that overflow into one loud colour."""
    region = regions.screen_part(canvas, dice, 0.7)
    grey = cv2.cvtColor(canvas.source[region.window], cv2.COLOR_RGB2GRAY)
    chosen = _extremes(grey, dice.graded(0.01, 0.25), dice.chance(0.7))
    canvas.fill(regions.narrowed(region, chosen), flat(dice.vivid_colour(), region.size))


def _lost_channel(canvas: Canvas, dice: Dice) -> None:
    region = regions.any_part(canvas, dice, 0.45)
    table = _identity()
    table[0, :, dice.rng.permutation(3)[: dice.one_of(1, 1, 2)]] = dice.one_of(0, 0, 255)
    canvas.fill(region, cv2.LUT(canvas.source[region.window], table))


def _bad_bits(canvas: Canvas, dice: Dice) -> None:
    """Stuck data lines and sums that wrap round, which draw contours of false colour."""
    region = regions.any_part(canvas, dice, 0.5)
    table = _identity()
    median = np.median(shrunk(canvas.source, 32), axis=(0, 1))
    for channel in dice.rng.permutation(3)[: dice.whole(1, 2)]:
        values = np.arange(256)
        stuck = values ^ ((values >> dice.whole(4, 5) & 1) << dice.whole(6, 7))
        wrapped = values * 256 / (max(median[channel], 24) * dice.between(0.9, 1.6)) % 256
        table[0, :, channel] = stuck if dice.chance(0.5) else wrapped
    canvas.fill(region, cv2.LUT(canvas.source[region.window], table))


def _wrong_colours(canvas: Canvas, dice: Dice) -> None:
    """Only ever a part: all of a picture tinted or with its hues swapped could be art."""
    region = regions.any_part(canvas, dice, 0)
    tint = np.array(dice.vivid_colour()) / 255
    inverted = np.hstack([-np.eye(3), np.full((3, 1), 255)])
    tinted = np.hstack([np.diag(0.2 + 1.2 * tint), tint[:, None] * dice.between(40, 130)])
    swapped = np.hstack([np.roll(np.eye(3), dice.whole(1, 2), axis=0) * 1.2, tint[:, None] * 60])
    matrix = dice.one_of(inverted, tinted, tinted, swapped)
    canvas.fill(region, cv2.transform(canvas.source[region.window], matrix))


def _identity() -> Pixels:
    return to_bytes(np.arange(256).repeat(3).reshape(1, 256, 3))
