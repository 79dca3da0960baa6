"""Pictures to learn from, each with the kind and the place of its glitch, if it has one."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from glitchwatch.core.frame import Pixels
from glitchwatch.core.kinds import PAPER_KINDS
from glitchwatch.corpus.manifest import Fault, read_mask, read_rgb
from glitchwatch.corpus.samples import fit_height
from glitchwatch.detectors.still.second_stage import KINDS
from glitchwatch.glitchify import paint
from glitchwatch.train.change.effects import passing_effect, staying_effect
from glitchwatch.train.default import materials, scenery
from glitchwatch.train.default.overlays import add_overlays
from glitchwatch.train.default.shards import Source
from glitchwatch.train.default.styles import restyle
from glitchwatch.train.looks import surface_look, with_look

_MOST_ROWS = 480
_FINE_KINDS = [kind for kind in PAPER_KINDS if kind in KINDS]


class Example(NamedTuple):
    name: str
    picture: Pixels
    kind: str | None = None
    mask: Any = None


def plain(source: Source, rng: Generator) -> Iterator[Example]:
    """As it was drawn. Half of the clean are painted too, with what may be too fine for DINOv2."""
    yield (example := _read(source))
    if example.kind is None and rng.random() < 0.5:
        kind, seed = str(rng.choice(_FINE_KINDS)), int(rng.integers(2**31))
        if (result := paint(example.picture, kind, seed, preset="paper")).visible:
            yield Example(kind, result.pixels, kind, _as_bytes(result.mask))


def varied(source: Source, rng: Generator, others: Sequence[Pixels]) -> Iterator[Example]:
    """A clean picture gives a clean and a painted one. `others` are of other games."""
    example = _read(source)
    picture = fit_height(example.picture, rows := min(len(example.picture), _MOST_ROWS))
    if example.kind:
        small = example._replace(picture=picture, mask=fit_height(example.mask, rows))
        yield _finished(_fault(small, others, rng), rng)
        return
    yield _finished(Example("clean", _backdrop(picture, others, rng)), rng)
    if painted := _painted(_backdrop(picture, others, rng), rng):
        yield _finished(painted, rng)


def _read(source: Source) -> Example:
    picture = read_rgb(source.path)
    if isinstance(source, Fault):
        return Example(source.name, picture, source.kind, _as_bytes(read_mask(source.mask)))
    return Example("clean", picture)


def _as_bytes(mask: Any) -> Any:
    return mask.astype(np.uint8) * np.uint8(255)


def _backdrop(picture: Pixels, others: Sequence[Pixels], rng: Generator) -> Pixels:
    (picture,) = scenery.regrade(_cropped([picture], rng, 1.8), rng, hue=True)
    if rng.random() < 0.2:
        picture = restyle(picture, rng)
    if rng.random() < 0.15:
        effect = staying_effect if rng.random() < 0.5 else passing_effect
        picture = effect(rng, _other(others, picture, rng))(picture, 1)
    return picture


def _fault(example: Example, others: Sequence[Pixels], rng: Generator) -> Example:
    picture, mask = _cropped([example.picture, example.mask], rng, 1.3)
    if example.name in materials.OUTLINING and rng.random() < 0.3:
        # A real object's outline, with another fault.
        look = surface_look(rng, _other(others, picture, rng))
        picture = cv2.copyTo(look.of(_other(others, picture, rng)), mask, picture.copy())
        example = example._replace(name="outline", kind=look.kind)
    (picture,) = scenery.regrade([picture], rng, hue=False)
    return example._replace(picture=picture, mask=mask)


def _painted(clean: Pixels, rng: Generator) -> Example | None:
    if rng.random() < 0.4:
        kind = str(rng.choice(KINDS))
        result = paint(clean, kind, int(rng.integers(2**31)))
        shown = _as_bytes(result.evidence)
        return Example(kind, result.pixels, kind, shown) if result.visible else None
    broken = with_look(clean, rng)
    return Example("look", broken.picture, broken.kind, _as_bytes(broken.shown)) if broken else None


def _finished(example: Example, rng: Generator) -> Example:
    """What comes after the scene is drawn, to clean and broken pictures alike."""
    picture = example.picture.copy()
    if rng.random() < 0.2:
        add_overlays(picture, rng)
    if rng.random() < 0.1:
        scenery.letterbox(picture, rng)
    mask = example.mask
    if mask is not None:
        mask = mask * (picture == example.picture).all(axis=2)
    return example._replace(picture=scenery.recapture(picture, rng), mask=mask)


def _cropped(layers: Sequence[Any], rng: Generator, zoom: float) -> list[Any]:
    size = np.array(layers[0].shape[:2])
    kept = np.maximum(size / rng.uniform(1, zoom, 2) if rng.random() < 0.6 else size, 1).astype(int)
    top, left = rng.integers(size - kept + 1)
    step = rng.choice([1, -1])
    parts = [each[top : top + kept[0], left : left + kept[1]][:, ::step] for each in layers]
    return [cv2.resize(part, size[::-1].tolist()) for part in parts]


def _other(others: Sequence[Pixels], like: Pixels, rng: Generator) -> Any:
    return cv2.resize(others[int(rng.integers(len(others)))], like.shape[1::-1])
