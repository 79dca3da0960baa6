"""Draws labelled examples from a corpus: clean, painted, or with a real renderer fault."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from glitchwatch.core.frame import Pixels
from glitchwatch.core.kinds import PAPER_KINDS, SINGLE_FRAME_KINDS
from glitchwatch.corpus.manifest import Fault, Game, read_mask, read_rgb
from glitchwatch.corpus.samples import tearing_partner
from glitchwatch.glitchify import paint
from glitchwatch.train.default import labels, materials, scenery
from glitchwatch.train.default.hard_scenery import with_hard_scenery
from glitchwatch.train.default.labels import Cells
from glitchwatch.train.default.overlays import add_overlays
from glitchwatch.train.default.styles import restyle
from glitchwatch.train.looks import with_look

GENERATION = 5  # raise it when examples change, so that no work folder mixes old with new

_RESTYLED_SHARE = 0.2
_LOOK_SHARE = 0.3  # of painted examples, so that Glitchify's habits are not all that is learned
_LEAST_FAULT_AREA = 0.02
# These mostly leave a picture that could be meant, so only the frames around it can tell.
_PLAUSIBLE = "missing_object", "no_depth_test", "wrong_texture", "z_fighting"
_REPLACED_FAULT_SHARE = 0.4
# Kinds that are slow to learn are painted more often.
_KIND_WEIGHTS = {
    "triangulation": 0.5,
    "line_pixelation": 0.6,
    "stuttering": 0.8,
    "missing_texture": 0.8,
    "texture_garbage": 0.8,
    "parallel_lines": 1.3,
    "discoloration": 1.6,
}


@dataclass(frozen=True, slots=True)
class Example:
    pixels: Pixels
    cells: Cells


@dataclass(frozen=True, slots=True)
class CleanStill:
    """A clean picture, and another of the same scene to tear it with."""

    path: Path
    partner: Path | None = None


def clean_stills(game: Game) -> list[CleanStill]:
    partners = [tearing_partner(game, still) for still in game.stills]
    return [
        CleanStill(still.path, partner.path if partner else None)
        for still, partner in zip(game.stills, partners, strict=True)
    ]


def clean_pictures(game: Game) -> list[CleanStill]:
    """Its stills, and the clean twins of its faults."""
    twins = dict.fromkeys(fault.clean for fault in game.faults)
    return [*clean_stills(game), *map(CleanStill, twins)]


def plain_faults(game: Game) -> list[Fault]:
    """Those that one frame can show."""
    return [f for f in game.faults if f.area >= _LEAST_FAULT_AREA and f.name not in _PLAUSIBLE]


def varied_examples(source: CleanStill | Fault, rng: Generator) -> Iterator[Example]:
    """Examples to train on. The clean and the glitched are varied in just the same ways."""
    if isinstance(source, Fault):
        yield from _varied_fault(source, rng)
    else:
        yield from _clean_and_painted(source, rng)


def hard_scenery_examples(source: CleanStill | Fault, rng: Generator) -> Iterator[Example]:
    return _clean_and_painted(CleanStill(source.path), rng, with_hard_scenery, share=1)


def _clean_and_painted(
    source: CleanStill,
    rng: Generator,
    style: Callable[[Pixels, Generator], Pixels] = restyle,
    share: float = _RESTYLED_SHARE,
) -> Iterator[Example]:
    picture = read_rgb(source.path)
    weights = np.array([_KIND_WEIGHTS.get(kind, 1.0) for kind in SINGLE_FRAME_KINDS])
    for count in (0, rng.choice([1, 2, 3], p=[0.25, 0.45, 0.3])):
        chosen = rng.choice(SINGLE_FRAME_KINDS, count, replace=False, p=weights / weights.sum())
        kinds = [str(kind) for kind in chosen]
        layers = [picture, *(_partner(source, picture) if "tearing" in kinds else [])]
        canvas, *others = scenery.regrade(scenery.reframe(layers, rng, zoom=1.7), rng, hue=True)
        if rng.random() < share:
            seed = rng.integers(1 << 31)
            canvas, *others = (style(x, np.random.default_rng(seed)) for x in (canvas, *others))
        if rng.random() < 0.35:
            seed = rng.integers(1 << 31)
            for layer in (canvas, *others):
                add_overlays(layer, np.random.default_rng(seed))
        if rng.random() < 0.1:
            bars = scenery.letterbox(canvas, rng)
            for other in others:
                other[bars] = 0
        example = _with_look(canvas, rng) if kinds and rng.random() < _LOOK_SHARE else None
        example = example or _painted(canvas, others, kinds, rng, paper_share=0.5)
        yield Example(scenery.recapture(example.pixels, rng), example.cells)


def plain_examples(source: CleanStill | Fault, rng: Generator) -> Iterator[Example]:
    """Examples to choose by: frames as the game drew them, with one glitch at most."""
    picture = read_rgb(source.path)
    cells = labels.clean_cells()
    if isinstance(source, Fault):
        mask = read_mask(source.mask)
        labels.mark(cells, source.kind, mask, mask)
        yield Example(picture, cells)
        return
    yield Example(picture, cells)
    kind = str(rng.choice(SINGLE_FRAME_KINDS))
    others = _partner(source, picture) if kind == "tearing" else []
    example = _painted(picture, others, [kind], rng, paper_share=0.7)
    if example.pixels is not picture:
        yield example


def _partner(source: CleanStill, picture: Pixels) -> list[Pixels]:
    others = [read_rgb(source.partner)] if source.partner else []
    return [other for other in others if other.shape == picture.shape]


def _painted(
    canvas: Pixels, others: list[Pixels], kinds: list[str], rng: Generator, paper_share: float
) -> Example:
    cells = labels.clean_cells()
    # Kinds that remake the picture go first, or they would wipe out the others.
    first_kinds = ("tearing", "triangulation", "stuttering", "discoloration")
    for kind in sorted(
        kinds, key=lambda k: first_kinds.index(k) if k in first_kinds else len(first_kinds)
    ):
        preset = "paper" if kind in PAPER_KINDS and rng.random() < paper_share else "wide"
        seed, other = int(rng.integers(1 << 30)), others[0] if others else None
        painted = paint(canvas, kind, seed, preset=preset, other=other)
        if painted.visible:
            labels.mark(cells, kind, painted.evidence, painted.mask)
            canvas = painted.pixels
    return Example(canvas, cells)


def _with_look(canvas: Pixels, rng: Generator) -> Example | None:
    if (broken := with_look(canvas, rng)) is None:
        return None
    cells = labels.clean_cells()
    labels.mark(cells, broken.kind, broken.shown, broken.shown)
    return Example(broken.picture, cells)


def _varied_fault(fault: Fault, rng: Generator) -> Iterator[Example]:
    """The fault, and at times its clean twin varied in the same way, to show what matters."""
    kind, shown = fault.kind, read_mask(fault.mask)
    if fault.name in materials.OUTLINING and rng.random() < _REPLACED_FAULT_SHARE:
        kind, faulty, shown = materials.refault(read_rgb(fault.clean), shown, rng)
    else:
        faulty = read_rgb(fault.path)
    mask = shown.view(np.uint8) * np.uint8(255)
    pictures = [faulty, *([read_rgb(fault.clean)] if rng.random() < 0.25 else [])]
    mask, *pictures = scenery.reframe([mask, *pictures], rng, zoom=1.4)
    if kind == "discoloration":  # regrading would mix a lost channel with the others
        order = rng.permutation(3)
        pictures = [np.ascontiguousarray(picture[..., order]) for picture in pictures]
    else:
        pictures = scenery.regrade(pictures, rng, hue=kind != "missing_texture")
    seen, plain = mask > 127, pictures[0].copy()
    overlaid, seed = rng.random() < 0.25, rng.integers(1 << 31)
    for picture in pictures if overlaid else []:
        add_overlays(picture, np.random.default_rng(seed))
    cells = labels.clean_cells()
    labels.mark(cells, kind, seen & (pictures[0][..., 1] == plain[..., 1]), seen)
    for picture, marked in zip(pictures, (cells, labels.clean_cells()), strict=False):
        yield Example(scenery.recapture(picture, np.random.default_rng(seed)), marked)
