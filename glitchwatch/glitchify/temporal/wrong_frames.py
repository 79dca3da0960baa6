"""Pictures that are wrong as a whole or in a large part: `flash`, `black_screen` and tears."""

import itertools
from collections.abc import Callable

import cv2
import numpy as np

from glitchwatch.core.frame import Pixels
from glitchwatch.glitchify import regions, visibility
from glitchwatch.glitchify.canvas import Canvas, Region, flat, resized
from glitchwatch.glitchify.randomness import RandomSource
from glitchwatch.glitchify.temporal.episode import Effect, GlitchedFrame
from glitchwatch.glitchify.temporal.history import History

_FLASH_AREA = 0.03
_BLACKED_AREA = 0.25  # a scene with less light than this is black already
_UNLIKE_MOTION = 2.5  # times the change from one frame to the next
_SEAM_SHARE = 0.15  # of a line across the picture
_SEAM_BLUR_PX = 5  # so that a slip of a pixel or two, which nobody sees, does not count


def filled(picture: Pixels, region: Region, patch: Pixels, min_area: float) -> GlitchedFrame | None:
    canvas = Canvas(picture, None, picture)
    canvas.fill(region, patch)
    evidence, _ = visibility.of_change(picture, canvas.pixels, canvas.mask)
    area = np.count_nonzero(evidence) / evidence.size
    return GlitchedFrame(canvas.pixels, area, canvas.mask > 0) if area >= min_area else None


def flash(canvas: Canvas, rand: RandomSource, history: History) -> tuple[str, Effect]:
    """A buffer shown before it was drawn, or after it was reused."""
    form = rand.weighted(
        {"black": 3, "white": 2, "colour": 2, "garbage": 1, "stale": 1.5, "flipped": 0.5}
    )
    if form in ("stale", "flipped"):
        stale = history.stale
        other = (lambda _: stale) if form == "stale" else (lambda now: cv2.flip(now, 0))
        return form, _other_picture(canvas.whole(), other, history)
    whole = rand.chance(0.5)
    region = canvas.whole() if whole else regions.any_part(canvas, rand, 0)
    colour = {"black": (0, 0, 0), "white": (255, 255, 255)}.get(form) or rand.vivid_colour()
    patch = _garbage(rand, region.size) if form == "garbage" else flat(colour, region.size)
    name = form if whole else f"{form}_part"
    return name, lambda picture: filled(picture, region, patch, _FLASH_AREA)


def _other_picture(
    whole: Region, other: Callable[[Pixels], cv2.typing.MatLike | None], history: History
) -> Effect:
    def apply(picture: Pixels) -> GlitchedFrame | None:
        wrong = other(picture)
        if wrong is None or history.previous is None:
            return None
        usual = cv2.norm(picture, history.previous, cv2.NORM_L1)
        if cv2.norm(picture, wrong, cv2.NORM_L1) < _UNLIKE_MOTION * usual:
            return None
        return filled(picture, whole, np.asarray(wrong, np.uint8), _BLACKED_AREA)

    return apply


def _garbage(rand: RandomSource, size: tuple[int, int]) -> Pixels:
    across, down = rand.choice((1, 1), (4, 4), (16, 16), (64, 2))
    shape = max(1, size[1] // down), max(1, size[0] // across), 3
    return resized(rand.rng.integers(0, 256, shape, np.uint8), size, smooth=False)


def black_screen(canvas: Canvas, rand: RandomSource, _history: History) -> tuple[str, Effect]:
    """A lost device or signal. Video levels lift its black, and an overlay may outlive it."""
    form = rand.weighted({"black": 6, "lifted": 2, "overlay": 2})
    level = rand.integer(6, 16) if form == "lifted" else 0
    black = flat((level,) * 3, (canvas.width, canvas.height))
    if form == "overlay":
        corner = (rand.choice(0.02, 0.86) * canvas.width, rand.choice(0.07, 0.97) * canvas.height)
        text, origin = f"{rand.integer(24, 144)} FPS", (round(corner[0]), round(corner[1]))
        font, ink = cv2.FONT_HERSHEY_SIMPLEX, rand.choice((255, 255, 255), (0, 255, 0))
        cv2.putText(black, text, origin, font, 1.2 * canvas.scale, ink, canvas.px(2), cv2.LINE_AA)
    # Decided once: the screen stays black whatever the game goes on to draw unseen.
    first = filled(canvas.source, canvas.whole(), black, _BLACKED_AREA)
    shown = first and GlitchedFrame(black, first.area)
    return form, lambda _picture: shown


def tearing(canvas: Canvas, rand: RandomSource, history: History) -> tuple[str, Effect]:
    """With no vsync the buffers swap during scan-out, so the rows above a seam are a frame old."""
    form = rand.weighted({"drifting": 4, "steady": 2, "jumping": 3})
    first, speed = rand.uniform(0, 1), rand.log_uniform(0.004, 0.06) * rand.choice(-1, 1)
    frames = itertools.count()

    def apply(picture: Pixels) -> GlitchedFrame | None:
        place = {
            "drifting": (first + speed * next(frames)) % 1,
            "steady": first + rand.uniform(-0.01, 0.01),
            "jumping": rand.uniform(0, 1),
        }[form]
        row = round((0.08 + 0.84 * place) * canvas.height)
        old = history.previous
        if old is None or not 0 < row < canvas.height or not _seam_shows(old, picture, row):
            return None
        return filled(picture, canvas.box(0, 0, canvas.width, row), old[:row], 0)

    return form, apply


def _seam_shows(old: Pixels, new: Pixels, row: int) -> bool:
    rows = slice(max(0, row - _SEAM_BLUR_PX // 2), row + _SEAM_BLUR_PX // 2 + 1)
    above, below = (cv2.blur(each[rows], (_SEAM_BLUR_PX,) * 2) for each in (old, new))
    change = cv2.absdiff(above, below)[len(above) // 2].max(axis=1)
    return bool((change >= visibility.NOTICEABLE).mean() >= _SEAM_SHARE)
