"""A moment of clean play, with a glitch or something intended put into it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from glitchwatch.core.channels import difference
from glitchwatch.core.frame import Pixels
from glitchwatch.detectors.change.window import REACH
from glitchwatch.glitchify.visibility import NOTICEABLE

LEAD = REACH + 3  # clean frames first, to fill the window and what each change in it looks back on
LONGEST = 8  # frames that are put in; to the gate that is as good as for ever
FRAMES = LEAD + LONGEST + 1 + REACH
LEAST_AREA = 0.012


class Label(IntEnum):
    CLEAN = 0
    ONSET = 1
    RECOVERY = 2
    FLICKER = 3


@dataclass(frozen=True, slots=True, eq=False)
class Scene:
    name: str
    pictures: Sequence[Pixels]
    # The pictures whose arrival is worth learning from, with what it is and where.
    lessons: dict[int, tuple[Label, Any]]
    least_area: float = 0.0  # under which a glitch that the camera has cropped is left out


def intended(name: str, pictures: Sequence[Pixels], lessons: Sequence[int]) -> Scene:
    return Scene(name, pictures, dict.fromkeys(lessons, (Label.CLEAN, None)))


def inserted(clean: Sequence[Pixels], changed: Sequence[Any]) -> list[Pixels]:
    return [*clean[:LEAD], *changed, *clean[LEAD + len(changed) :]]


def any_length(rng: Generator) -> int:
    return int(rng.choice([1, 1, 1, 1, 2, 3, 6, 6, 6, 6]))


def lasting(
    name: str, clean: Sequence[Pixels], broken: Sequence[Any], least_area: float = LEAST_AREA
) -> Scene:
    """The glitch comes with the first of the broken pictures, and goes after the last."""
    end = LEAD + len(broken)
    lessons = {
        LEAD: (Label.ONSET, _mask(broken[0], clean[LEAD])),
        end: (Label.RECOVERY, _mask(broken[-1], clean[end - 1])),
    }
    if len(broken) > 1:
        lessons[LEAD + len(broken) // 2] = Label.CLEAN, None
    return Scene(name, inserted(clean, broken), lessons, least_area)


def flickering(
    name: str, clean: Sequence[Pixels], shown: Sequence[Any], least_area: float = LEAST_AREA
) -> Scene | None:
    """Of the pictures that are shown, those that are right are the clean ones themselves."""
    pictures = inserted(clean, shown)
    swings = [
        at
        for at in range(LEAD, LEAD + len(shown))
        if any(pictures[n] is not clean[n] for n in (at - 1, at))
    ]
    lessons = {
        at: (Label.FLICKER, cv2.max(*(_mask(pictures[n], clean[n]) for n in (at - 1, at))))
        for at in swings
        if name == "z_fighting" or any(pictures[n] is clean[n] for n in (at - 1, at))
    }
    sure = [at for at in lessons if sum(abs(at - other) <= REACH for other in lessons) >= 3]
    kept = {at: lessons[at] for at in sure[:: 1 + len(sure) // 3]}
    return Scene(f"flickering {name}", pictures, kept, least_area) if kept else None


def at_random(rng: Generator, clean: Sequence[Pixels], broken: Sequence[Any]) -> list[Any]:
    """Some of the broken pictures, with the clean ones between them."""
    evenly = np.arange(len(broken)) // rng.integers(1, 4) % 2 == 0
    is_on = evenly if rng.random() < 0.5 else rng.random(len(broken)) < 0.5
    return [b if on else c for b, c, on in zip(broken, clean[LEAD:], is_on, strict=False)]


def _mask(broken: Pixels, clean: Pixels) -> Any:
    return cv2.threshold(difference(broken, clean), NOTICEABLE - 4, 255, cv2.THRESH_BINARY)[1]
