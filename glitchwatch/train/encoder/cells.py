"""The comparison's examples: pictures at the default model's size, with a label for each cell."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels
from glitchwatch.core.kinds import PAPER_KINDS, SINGLE_FRAME_KINDS
from glitchwatch.corpus.manifest import Game, read_mask, read_rgb
from glitchwatch.corpus.sheets import spread
from glitchwatch.glitchify import paint

SIZE, GRID = (320, 180), (40, 23)  # width and height

# A still hardly shows tearing. Discoloration comes thrice, to tell what colour jitter costs.
_KINDS = (*(kind for kind in SINGLE_FRAME_KINDS if kind != "tearing"), *["discoloration"] * 2)
_MIN_SHARE = 0.02  # of a cell; thin lines cover little more


@dataclass(frozen=True, slots=True)
class Example:
    pixels: Pixels
    glitched: NDArray[np.bool_]  # for each cell; one that borders a glitch is neither
    clean: NDArray[np.bool_]
    game: str
    moment: Path  # the clean picture that it comes from
    kind: str | None = None
    rendered: bool = False  # a renderer fault, not a painted glitch


def game_examples(game: Game, stills: int, faults: int, seed: int) -> Iterator[Example]:
    """Up to `stills` clean frames and a painted copy of each; up to `faults`, with their twins."""
    rng = np.random.default_rng([seed, zlib.crc32(game.name.encode())])
    kinds = [str(kind) for kind in rng.permutation(_KINDS)]
    for index, still in enumerate(spread(game.stills, stills)):
        picture, kind = read_rgb(still.path), kinds[index % len(kinds)]
        yield _clean(picture, game.name, still.path)
        preset = "paper" if kind in PAPER_KINDS and rng.random() < 0.5 else "wide"
        painted = paint(picture, kind, int(rng.integers(1 << 30)), preset=preset)
        if painted.visible:
            cells = _cells(painted.evidence, painted.mask)
            yield Example(_shrunk(painted.pixels), *cells, game.name, still.path, kind)
    chosen = spread(game.faults, faults)
    for twin in dict.fromkeys(fault.clean for fault in chosen):
        yield _clean(read_rgb(twin), game.name, twin)
    for fault in chosen:
        pixels, mask = _shrunk(read_rgb(fault.path)), read_mask(fault.mask)
        yield Example(pixels, *_cells(mask, mask), game.name, fault.clean, fault.kind, True)


def _clean(picture: Pixels, game: str, path: Path) -> Example:
    nowhere = np.zeros(GRID[::-1], bool)
    return Example(_shrunk(picture), nowhere, ~nowhere, game, path)


def _shrunk(picture: Pixels) -> Pixels:
    return np.asarray(cv2.resize(picture, SIZE, interpolation=cv2.INTER_AREA))


def _cells(
    seen: NDArray[np.bool_], touched: NDArray[np.bool_]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    shares = [
        cv2.resize(mask.astype(np.float32), GRID, interpolation=cv2.INTER_AREA)
        for mask in (seen, touched)
    ]
    return shares[0] >= _MIN_SHARE, cv2.dilate(shares[1], np.ones((5, 5), np.uint8)) == 0
