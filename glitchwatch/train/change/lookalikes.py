"""Scenes in which something abrupt happens that is no glitch of the gate's."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from glitchwatch.core.frame import Pixels
from glitchwatch.glitchify.temporal.effects import ADJACENT_TEARING
from glitchwatch.train.change import scenes
from glitchwatch.train.change.effects import burst, passing_effect, popup, staying_effect
from glitchwatch.train.change.glitches import in_time
from glitchwatch.train.change.scenes import LEAD, LONGEST, Scene

_SOME = LEAD, LEAD + 2, LEAD + 4


def as_played(_: Generator, clean: Sequence[Pixels], __: Pixels) -> Scene:
    return scenes.intended("clean", clean, (*_SOME, LEAD + 6))


def passing(rng: Generator, clean: Sequence[Pixels], other: Pixels) -> Scene:
    """It dies away, or is cut short, or pulses as automatic fire does."""
    effects = [passing_effect(rng, other) for _ in range(rng.integers(1, 3))]
    ages, choice = np.arange(LONGEST), rng.random()
    strengths: Any
    if choice < 0.2:
        strengths = (ages % rng.integers(3, 6) < rng.integers(1, 3)) * rng.uniform(0.5, 1, LONGEST)
    elif choice < 0.65:
        strengths = rng.uniform(0.8, 1) ** ages[: scenes.any_length(rng)]
    else:
        strengths = (
            np.minimum((ages + 1) / rng.choice([1, 1, 2, 3]), 1) * rng.uniform(0.4, 0.9) ** ages
        )
    changed = []
    for picture, strength in zip(clean[LEAD:], strengths, strict=False):
        for effect in effects if strength else ():
            picture = effect(picture, strength)
        changed.append(picture)
    lessons = LEAD, LEAD + len(changed) // 2, LEAD + len(changed)
    return scenes.intended("effect", scenes.inserted(clean, changed), lessons)


def staying(rng: Generator, clean: Sequence[Pixels], other: Pixels) -> Scene:
    """It comes, or goes. The play may stop under it."""
    effect, stops = staying_effect(rng, other), rng.random() < 0.2
    later = [effect(clean[LEAD - 1] if stops else picture, 1) for picture in clean[LEAD : 2 * LEAD]]
    pictures = [*clean[:LEAD], *later]
    return scenes.intended("popup", pictures[:: rng.choice([1, -1])], (LEAD,))


def torn(rng: Generator, clean: Sequence[Pixels], _: Pixels) -> Scene | None:
    """Tears have a detector of their own."""
    shown = in_time(rng, clean, ADJACENT_TEARING)[1]
    return scenes.intended("tear", scenes.inserted(clean, shown), _SOME) if shown else None


def rushing(rng: Generator, clean: Sequence[Pixels], other: Pixels) -> Scene:
    """A road or a wall passes so fast that its pattern seems to jump to and fro."""
    height, width = clean[0].shape[:2]
    side, axis = int(rng.integers(12, 90)), int(rng.integers(2))
    top, left = rng.integers(height - side), rng.integers(width - side)
    tile = (other if rng.random() < 0.5 else clean[0])[top : top + side, left : left + side]
    wall = np.tile(tile, (height // side + 2, width // side + 2, 1))
    near = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    far = near + rng.normal(0, 0.3, (4, 2)) * (width, height)
    seen_at = cv2.getPerspectiveTransform(near, far.astype(np.float32))
    speed, pictures = rng.uniform(0.2, 3) * side, []
    for index, picture in enumerate(clean[: -LONGEST // 2]):
        shift = np.eye(2, dtype=int)[axis] * (round(index * speed + rng.normal(0, 1)) % side)
        moved = wall[shift[0] :, shift[1] :][:height, :width]
        pictures.append(picture.copy())
        cv2.warpPerspective(
            moved, seen_at, (width, height), pictures[-1], borderMode=cv2.BORDER_TRANSPARENT
        )
    return scenes.intended("rushing", pictures, _SOME)


def cut(before: Sequence[Pixels], after: Sequence[Pixels]) -> Scene:
    """To another scene, or to another view of this one, as after a hitch or a snap turn."""
    return scenes.intended("cut", [*before[:LEAD], *after], (LEAD,))


def wipe(rng: Generator, clean: Sequence[Pixels], _: Pixels) -> Scene:
    """Black closes in from the edges, or stops as the bars of a film."""
    turns, are_bars = rng.choice([0, 0, 1, 2, 2, 3]), rng.random() < 0.5
    first, step = rng.uniform(0.02, 0.14 if are_bars else 0.5), rng.uniform(0.01, 0.08)
    pictures = [*clean[:LEAD]]
    for age, picture in enumerate(clean[LEAD : 2 * LEAD]):
        pictures.append(picture.copy())
        turned = np.rot90(pictures[-1], turns)
        rows = int(len(turned) * min(first + age * step, 0.14 if are_bars else 1))
        turned[:rows] = 0
        if are_bars:
            turned[-rows:] = 0
    return scenes.intended("effect", pictures[:: rng.choice([1, -1])], (LEAD,))


def bursting(rng: Generator, clean: Sequence[Pixels], other: Pixels) -> Scene:
    """As bright as a flash, for as short a time."""
    effect, period = burst(rng, other), rng.choice([3, 4, LONGEST, LONGEST, LONGEST])
    is_on = np.arange(LONGEST) % period < (rng.integers(1, 3) if period > 3 else 1)
    changed = [effect(p, 1) if on else p for p, on in zip(clean[LEAD:], is_on, strict=False)]
    return scenes.intended(
        "effect", scenes.inserted(clean, changed), (LEAD, LEAD + 1, LEAD + 2, LEAD + 4)
    )


def next_screen(rng: Generator, clean: Sequence[Pixels], other: Pixels) -> Scene:
    """A menu's page turns, or play starts, perhaps under a panel that stays."""
    before = [clean[0]] * LEAD if rng.random() < 0.6 else [*clean[:LEAD]]
    darkened = cv2.convertScaleAbs(before[-1], alpha=rng.uniform(0.2, 0.7))
    page: Any = (other, other, before[-1], darkened, cv2.blur(darkened, (15, 15)))[rng.integers(5)]
    page = popup(rng, other)(page, 1) if page is not other or rng.random() < 0.5 else page
    pictures = [*before, *[page] * LEAD]
    if rng.random() < 0.5:
        panel = popup(rng, other)
        pictures = [panel(picture, 1) for picture in pictures]
    return scenes.intended("popup", pictures[:: rng.choice([1, -1])], (LEAD,))


def inset(rng: Generator, clean: Sequence[Pixels], _: Pixels) -> Scene:
    """A mirror or a map that is drawn only now and then."""
    period = int(rng.integers(1, 7))
    shown = [clean[-1 - index // period * period] for index in range(len(clean))]
    return _at_an_edge(rng, clean, shown, rng.uniform((0.1, 0.15), (0.3, 0.35)), cv2.INTER_LINEAR)


def gauge(rng: Generator, clean: Sequence[Pixels], _: Pixels) -> Scene:
    """Lamps that count, or a bar that fills."""
    places, counts = np.arange(rng.integers(4, 20)), rng.integers(999) + np.arange(len(clean))
    counting = counts[:, None] >> places & 1
    filling = places < rng.integers(len(places), size=(len(clean), 1))
    shown = _two_tones(rng, (counting if rng.random() < 0.5 else filling)[:, None])
    return _at_an_edge(rng, clean, shown, rng.uniform((0.03, 0.1), (0.14, 1)), cv2.INTER_NEAREST)


def rough_wall(rng: Generator, clean: Sequence[Pixels], _: Pixels) -> Scene:
    """It is so close that it is new in every frame."""
    shown = _two_tones(rng, rng.random((len(clean), *rng.integers(8, 60, 2))))
    return _at_an_edge(rng, clean, shown, (1, 1 / rng.integers(2, 5)), cv2.INTER_LINEAR)


def passing_by(rng: Generator, clean: Sequence[Pixels], other: Pixels) -> Scene | None:
    """Something brushes past a moving camera, and is at the picture's edge for a frame or two."""
    if clean[0] is clean[-1]:
        return None
    size = np.array(other.shape[1::-1])
    middle, radius = rng.choice([0.05, 0.2, 0.8, 0.95], 2) * size, rng.uniform(0.15, 0.5) * size[1]
    colour, changed = rng.uniform(40, 255, 3), []
    for picture in clean[LEAD : LEAD + int(rng.integers(1, 4))]:
        changed.append(picture.copy())
        for share in np.linspace(1, 0.2, rng.integers(3, 7)):
            shade = (colour * rng.uniform(0.4, 1)).tolist()
            cv2.circle(
                changed[-1], middle.astype(int).tolist(), int(radius * share), shade, cv2.FILLED
            )
        middle, radius = middle + (middle - size / 2) * 0.5, radius * 1.3
    return scenes.intended("effect", scenes.inserted(clean, changed), (LEAD, LEAD + len(changed)))


def _two_tones(rng: Generator, shares: Any) -> Any:
    dark, light = rng.integers((0, 128), (128, 226))[:, None] + rng.integers(0, 30, (2, 3))
    return (dark + shares[..., None] * (light - dark)).astype(np.uint8)


def _at_an_edge(
    rng: Generator, clean: Sequence[Pixels], shown: Any, shares: Any, scaling: int
) -> Scene:
    """`shares` are of the picture's height and width."""
    size = np.array(clean[0].shape[:2])
    height, width = (size * shares).astype(int).tolist()
    top, left = (rng.uniform(-0.7, 1.7, 2).clip(0, 1) * (size - (height, width))).astype(int)
    pictures = [picture.copy() for picture in clean]
    for picture, part in zip(pictures, shown, strict=True):
        picture[top : top + height, left : left + width] = cv2.resize(
            part, (width, height), interpolation=scaling
        )
    return scenes.intended("restless", pictures, _SOME)
