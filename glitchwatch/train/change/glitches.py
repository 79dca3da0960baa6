"""Scenes with a glitch in them: a renderer's own, or a painted one."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from glitchwatch.capture.files.picture import read_picture
from glitchwatch.core.frame import Pixels
from glitchwatch.core.kinds import FLASH, FLICKER, SINGLE_FRAME_KINDS, TEARING
from glitchwatch.corpus.takes import FPS, StoredTwin
from glitchwatch.glitchify import PRESETS, paint, regions
from glitchwatch.glitchify.canvas import Canvas
from glitchwatch.glitchify.randomness import RandomSource
from glitchwatch.glitchify.temporal.effects import EffectRequest, start
from glitchwatch.glitchify.temporal.flicker import RegionTracker
from glitchwatch.glitchify.temporal.history import History
from glitchwatch.train.change import scenes
from glitchwatch.train.change.scenes import LEAD, LONGEST, Scene
from glitchwatch.train.looks import screen_look, surface_look

_PAINTED = [kind for kind in SINGLE_FRAME_KINDS if kind != TEARING]
_LEAST_THIN_AREA, _LEAST_FIGHTING_AREA = 0.001, 0.002


def of_twin(
    rng: Generator, clean: Sequence[Pixels], twin: StoredTwin, folder: Path, other: Pixels
) -> Iterator[Scene | None]:
    """The clean frames show through outside the mask, so that both are compressed alike."""
    broken, masks = [], []
    for index, own in enumerate(clean[LEAD : LEAD + twin.frames]):
        masks.append(read_picture(folder / f"{twin.stem}-{index}-mask.png")[..., 0].copy())
        around = cv2.dilate(masks[-1], np.ones((7, 7), np.uint8))
        broken.append(
            cv2.copyTo(read_picture(folder / f"{twin.stem}-{index}.jpg"), around, own.copy())
        )
    for length in 1, int(rng.integers(1, 4)), LONGEST - 2, LONGEST - 1, LONGEST:
        yield scenes.lasting(twin.name, clean, broken[:length])
    yield scenes.flickering(twin.name, clean, scenes.at_random(rng, clean, broken))
    look = surface_look(rng, other).of  # a real object's outline, in motion, with another fault
    wrong = [cv2.copyTo(look(p), m, p.copy()) for p, m in zip(clean[LEAD:], masks, strict=False)]
    yield scenes.lasting("outline", clean, wrong[: scenes.any_length(rng)])


def painted(rng: Generator, clean: Sequence[Pixels], _: Pixels) -> Scene | None:
    kind, seed = _PAINTED[rng.integers(len(_PAINTED))], int(rng.integers(2**31))
    preset, broken = str(rng.choice(["wide", "wide", *PRESETS])), []
    for picture in clean[LEAD : LEAD + scenes.any_length(rng)]:
        result = paint(picture, kind, seed, preset=preset, anchor=clean[LEAD])
        if not result.visible:
            return None
        broken.append(result.pixels)
    return scenes.lasting(kind, clean, broken, _LEAST_THIN_AREA)


def on_a_surface(rng: Generator, clean: Sequence[Pixels], other: Pixels) -> Scene | None:
    first, look, broken = clean[LEAD], surface_look(rng, other).of, []
    part = regions.scene_part if rng.random() < 0.8 else regions.rectangle
    follower = RegionTracker(first, part(Canvas(first, None, first), RandomSource(rng, None)))
    flickers = rng.random() < 0.15
    for picture in clean[LEAD : LEAD + (LONGEST if flickers else scenes.any_length(rng))]:
        region = follower.follow(picture)
        broken.append(picture.copy())
        np.copyto(
            broken[-1][region.window],
            look(picture)[region.window],
            where=region.mask[..., None] > 0,
        )
    if flickers:
        return scenes.flickering("surface", clean, scenes.at_random(rng, clean, broken))
    return scenes.lasting("surface", clean, broken)


def box(rng: Generator, clean: Sequence[Pixels], _: Pixels) -> Scene:
    """A blank, which only its emptiness tells from a game's panel."""
    size = np.array(clean[0].shape[1::-1])
    middle, half = size * rng.uniform(0.15, 0.85, 2), size * rng.uniform(0.06, 0.25, 2)
    corners = np.array([middle - half, middle + half], int).tolist()
    colours = (255, 0, 255), (0, 0, 0), (255, 255, 255), rng.integers(0, 256, 3).tolist()
    colour, shown = colours[rng.integers(4)], clean[LEAD : LEAD + scenes.any_length(rng)]
    broken = [cv2.rectangle(p.copy(), corners[0], corners[1], colour, cv2.FILLED) for p in shown]
    return scenes.lasting("box", clean, broken)


def blot(rng: Generator, clean: Sequence[Pixels], _: Pixels) -> Scene:
    """A stray object, before a camera that stands still and so can have passed nothing."""
    still, size = [clean[0]] * len(clean), np.array(clean[0].shape[1::-1])
    middle, reach = rng.random(2) * size, rng.uniform(0.15, 0.5) * size[1] * rng.uniform(0.7, 1, 2)
    broken, colour = still[0].copy(), rng.uniform(40, 255, 3)
    for share in np.linspace(1, 0.2, rng.integers(1, 6)):
        shade = (colour * rng.uniform(0.3, 1)).tolist()
        cv2.ellipse(broken, (middle.tolist(), (2 * reach * share).tolist(), 0), shade, cv2.FILLED)
    return scenes.lasting("blot", still, [broken] * int(rng.integers(1, 3)))


def on_the_screen(rng: Generator, clean: Sequence[Pixels], other: Pixels) -> Scene:
    look = screen_look(rng, other).of
    return scenes.lasting(
        "screen", clean, [*map(look, clean[LEAD : LEAD + scenes.any_length(rng)])], 0.2
    )


def far_z_fighting(rng: Generator, clean: Sequence[Pixels], _: Pixels) -> Scene | None:
    """Faint slivers along a distant edge, such as a shore, which jump with every frame."""
    height, width = clean[0].shape[:2]
    middle, half = rng.uniform(0.2, 0.8, 2) * (width, height), rng.uniform((30, 2), (200, 14))
    slope, shift, shown = rng.normal(0, 0.1), rng.normal(0, 14, 3) + rng.choice([-35, 35]), []
    for picture in clean[LEAD : LEAD + LONGEST]:
        mask = np.zeros((height, width), np.uint8)
        for x, y, reach in rng.uniform(-1, 1, (rng.integers(6, 30), 3)) * (*half, half[0] / 3):
            ends = [np.add(middle, (at, y + slope * at)) for at in (x - reach, x + reach)]
            cv2.polylines(mask, [np.array(ends, np.int32)], False, (255,), int(rng.integers(1, 4)))
        shown.append(
            cv2.copyTo(cv2.transform(picture, np.c_[np.eye(3), shift]), mask, picture.copy())
        )
    return scenes.flickering("z_fighting", clean, shown, _LEAST_FIGHTING_AREA)


def flash(rng: Generator, clean: Sequence[Pixels], _: Pixels) -> Scene | None:
    shown = in_time(rng, clean, FLASH)[1]
    return scenes.lasting(FLASH, clean, shown) if shown else None


def flicker(rng: Generator, clean: Sequence[Pixels], _: Pixels) -> Scene | None:
    form, shown = in_time(rng, clean, FLICKER)
    return scenes.flickering(form, clean, shown, _LEAST_FIGHTING_AREA)


def in_time(rng: Generator, clean: Sequence[Pixels], effect: str) -> tuple[str, list[Any]]:
    """The form and the pictures of one of Glitchify's glitches in time."""
    history = History()
    history.add(clean[-1], -1.0)  # to stand for a stale frame
    history.add(clean[LEAD - 1], 0.0)
    history.add(clean[LEAD], 1 / FPS)
    if not (
        started := start(
            EffectRequest(effect, int(rng.integers(2**31))), clean[LEAD], 1 / FPS, history
        )
    ):
        return "", []
    episode, shown = started.episode, [started.first.pixels]
    for index, picture in enumerate(clean[LEAD + 1 : LEAD + LONGEST], 2):
        if episode.is_over(index / FPS):
            break
        history.add(picture, index / FPS)
        spoiled = episode.show(picture, index / FPS)
        shown.append(spoiled.pixels if spoiled else picture)
    return episode.form, shown
