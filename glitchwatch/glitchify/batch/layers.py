"""Chooses glitches that can be seen, and paints several on one frame."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from glitchwatch.core.frame import Pixels
from glitchwatch.glitchify.batch.options import PaintOptions
from glitchwatch.glitchify.painting import Painted, paint

OtherFrame: TypeAlias = Callable[[], Pixels | None]
"""Tearing's second frame, fetched only if needed."""

_SEEDS_TRIED = 8
# Kinds that move pixels go first, so that they move no other kind out of its mask. Thin ones
# go last, so that they are not covered.
_ORDER = (
    "tearing",
    "triangulation",
    "stuttering",
    "discoloration",
    "missing_texture",
    "texture_garbage",
    "black_region",
    "shader",
    "broken_geometry",
    "shapes",
    "line_pixelation",
    "parallel_lines",
    "morse_code",
    "dotted_lines",
)


@dataclass(frozen=True, slots=True)
class Glitch:
    kind: str
    seed: int


Layers: TypeAlias = dict[Glitch, Painted]
"""In the order painted: each one's pixels include those before it."""


class GlitchChooser:
    """Shuffles one input's kinds, so that each comes once before any comes twice."""

    def __init__(self, options: PaintOptions, name: str) -> None:
        self._options = options
        self._random = random.Random(f"{options.seed}/{name}".encode(errors="surrogatepass"))
        self._queue: list[str] = []

    def choose(self, picture: Pixels, other: OtherFrame) -> Layers:
        """As many visible glitches as were asked for, or as many as this picture can show."""
        layers: Layers = {}
        tried: set[str] = set()
        while len(layers) < self._options.per_frame and len(tried) < len(self._options.kinds):
            kind = self._next_kind(tried)
            tried.add(kind)
            seeds = [self._random.getrandbits(31) for _ in range(_SEEDS_TRIED)]
            for seed in seeds:
                glitches = [*layers, Glitch(kind, seed)]
                trial = paint_layers(picture, glitches, self._options, other, picture)
                if len(trial) > len(layers) and trial[glitches[-1]].area >= self._options.min_area:
                    layers = trial
                    break
        return layers

    def _next_kind(self, tried: set[str]) -> str:
        if set(self._queue) <= tried:
            self._queue += self._random.sample(self._options.kinds, len(self._options.kinds))
        kind = next(kind for kind in self._queue if kind not in tried)
        self._queue.remove(kind)
        return kind


def paint_layers(
    picture: Pixels,
    glitches: Sequence[Glitch],
    options: PaintOptions,
    other: OtherFrame,
    anchor: Pixels,
) -> Layers:
    """Leaves out each glitch that could not be seen, or would hide one painted before it."""
    layers: Layers = {}
    for glitch in sorted(glitches, key=lambda glitch: _ORDER.index(glitch.kind)):
        painted = paint(
            result(picture, layers),
            glitch.kind,
            glitch.seed,
            preset=options.preset,
            severity=options.severity,
            other=other() if glitch.kind == "tearing" else None,
            anchor=anchor,
        )
        if painted.visible and not _hides_any([*layers.values(), painted]):
            layers[glitch] = painted
    return layers


def result(picture: Pixels, layers: Layers) -> Pixels:
    return next(reversed(layers.values())).pixels if layers else picture


def _hides_any(stack: list[Painted]) -> bool:
    covered = stack[-1].evidence
    for lower in reversed(stack[:-1]):
        if np.count_nonzero(lower.evidence & covered) > np.count_nonzero(lower.evidence) / 2:
            return True
        covered = covered | lower.evidence
    return False
