"""Pictures to learn from, each with the kind and the place of its glitch, if it has one."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from glitchwatch.capture.files.picture import read_picture
from glitchwatch.capture.files.search import Video
from glitchwatch.core.channels import difference
from glitchwatch.core.frame import Pixels
from glitchwatch.core.kinds import PAPER_KINDS
from glitchwatch.corpus.manifest import FAULT_KINDS
from glitchwatch.corpus.samples import fit_height
from glitchwatch.corpus.takes import Take
from glitchwatch.detectors.still.second_stage import KINDS
from glitchwatch.glitchify import paint, regions
from glitchwatch.glitchify.canvas import Canvas
from glitchwatch.glitchify.randomness import RandomSource
from glitchwatch.glitchify.visibility import NOTICEABLE
from glitchwatch.train.change.effects import passing_effect, staying_effect
from glitchwatch.train.default import materials, scenery
from glitchwatch.train.default.overlays import add_overlays
from glitchwatch.train.default.styles import restyle
from glitchwatch.train.looks import screen_look, surface_look

# These mostly leave a picture that could be meant, so only the frames around it can tell.
_PLAUSIBLE = "missing_object", "no_depth_test", "wrong_texture", "z_fighting"
_LEAST_AREA, _LEAST_FAULT_AREA = 0.015, 0.03
_MOST_ROWS, _FINE_ROWS = 480, 720
_FINE_KINDS = [kind for kind in PAPER_KINDS if kind in KINDS]


class Example(NamedTuple):
    name: str
    picture: Pixels
    kind: str | None = None
    mask: Any = None


def of_take(video: Path, take: Take, count: int) -> Iterator[Example]:
    """As they were drawn: `count` clean frames, and each fault's first and last frame."""
    faults = [
        (twin, index)
        for twin in take.twins
        if twin.name in FAULT_KINDS and twin.name not in _PLAUSIBLE
        for index in sorted({0, twin.frames - 1})
    ]
    with Video(video) as opened:
        every_ns = round(take.duration_s / count * 1e9)
        for frame in opened.frames(every_ns=every_ns):
            yield Example("clean", frame.rgb())
    for twin, index in faults:
        stem = video.with_suffix("") / f"{twin.stem}-{index}"
        mask = read_picture(Path(f"{stem}-mask.png"))[..., 0].copy()
        if mask.mean() >= 255 * _LEAST_FAULT_AREA:
            yield Example(
                twin.name, read_picture(Path(f"{stem}.jpg")), FAULT_KINDS[twin.name], mask
            )


def with_fine_glitches(examples: Iterable[Example], rng: Generator) -> Iterator[Example]:
    """The clean ones, painted with the first paper's kinds. Many are too fine for DINOv2."""
    for example in examples:
        kind, seed = str(rng.choice(_FINE_KINDS)), int(rng.integers(2**31))
        if example.kind is None:
            result = paint(fit_height(example.picture, _FINE_ROWS), kind, seed, preset="paper")
            if result.visible:
                yield Example(kind, result.pixels, kind, result.mask.astype(np.uint8))


def varied(example: Example, others: Sequence[Pixels], rng: Generator) -> Iterator[Example]:
    """A clean picture gives a clean and a painted one. `others` are of other games."""
    picture = fit_height(example.picture, min(len(example.picture), _MOST_ROWS))
    if example.kind:
        yield _finished(_fault(example, others, rng), rng)
        return
    yield _finished(Example("clean", _backdrop(picture, others, rng)), rng)
    if painted := _painted(_backdrop(picture, others, rng), others, rng):
        yield _finished(painted, rng)


def _backdrop(picture: Pixels, others: Sequence[Pixels], rng: Generator) -> Pixels:
    (picture,) = scenery.regrade(_cropped([picture], rng, 1.8), rng, hue=True)
    if rng.random() < 0.15:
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


def _painted(clean: Pixels, others: Sequence[Pixels], rng: Generator) -> Example | None:
    way, other = rng.random(), _other(others, clean, rng)
    if way < 0.4:
        kind = str(rng.choice(KINDS))
        result = paint(clean, kind, int(rng.integers(2**31)))
        mask = result.evidence.view(np.uint8) * np.uint8(255)
        return Example(kind, result.pixels, kind, mask) if result.visible else None
    if way < 0.52:
        name, look = "screen", screen_look(rng, other)
        region = regions.screen_part(Canvas(clean, None, clean), RandomSource(rng, None), whole=0.6)
    else:
        name, look = "surface", surface_look(rng, other)
        region = regions.scene_part(Canvas(clean, None, clean), RandomSource(rng, None))
    broken = clean.copy()
    inside = region.mask[..., None] > 0
    np.copyto(broken[region.window], look.of(clean)[region.window], where=inside)
    mask = cv2.threshold(difference(broken, clean), NOTICEABLE, 255, cv2.THRESH_BINARY)[1]
    return Example(name, broken, look.kind, mask) if mask.mean() >= 255 * _LEAST_AREA else None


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
