"""Runs the backbone over the examples, once, and keeps what it says."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from glitchwatch.capture.files.picture import read_picture
from glitchwatch.corpus.manifest import Corpus, read_rgb
from glitchwatch.detectors.dinov2 import COLUMNS, ROWS, Dinov2
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.second_stage import KINDS
from glitchwatch.train.default.data import spread
from glitchwatch.train.default.examples import (
    CleanStill,
    clean_pictures,
    clean_stills,
    plain_faults,
)
from glitchwatch.train.default.shards import Source
from glitchwatch.train.heads.bank import Arrays, Bank, save_arrays
from glitchwatch.train.heads.layers import CLEAN
from glitchwatch.train.heads.work import say
from glitchwatch.train.second_stage.examples import Example, plain, varied

Shard = Callable[[], Iterable[Example]]
Draw = Callable[[Source, Generator], Iterator[Example]]

_STILLS_PER_GAME, _FAULTS_PER_GAME = 52, 72  # draws, so that no game outweighs the rest
_SOURCES_PER_SHARD, _DRAWS_PER_PICTURE = 64, 2


class PatchBank(Bank):
    def _example(self, shard: Any, row: int, rng: Generator | None) -> dict[str, NDArray[Any]]:
        return {"patches": shard["patches"][row], "masks": shard["masks"][row]}


class Describer:
    def __init__(self, backbone: Dinov2, work: Path) -> None:
        self._backbone, self._work = backbone, work

    def shards(self, sources: Mapping[str, Shard], first: Ensemble | None = None) -> list[Path]:
        """With the first stage, they also hold its `margins` and `kinds`."""
        for name, source in sources.items():
            if not (self._work / name).exists():
                arrays = self._described(source(), first)
                save_arrays(arrays, self._work / name)
                say(f"{name}: {len(arrays.get('names', ())):,} examples")
        return [self._work / name for name in sources if any((self._work / name).iterdir())]

    def _described(self, examples: Iterable[Example], first: Ensemble | None) -> Arrays:
        rows = []
        for name, picture, kind, mask in examples:
            shown = np.zeros((1, 1), np.uint8) if mask is None else mask
            row = {
                "names": name,
                "patches": self._backbone.patches(picture),
                "labels": 1 + KINDS.index(kind) if kind else CLEAN,
                "masks": cv2.resize(shown, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA),
            }
            for seen in first.examine([picture]) if first else ():
                row |= {"margins": seen.margin, "kinds": seen.kind}
            rows.append(row)
        return {name: np.array([row[name] for row in rows]) for name in rows[0]} if rows else {}


def for_training(corpus: Corpus, seed: int, effort: float) -> dict[str, Shard]:
    games = corpus.split("train")
    draw = partial(varied, others=[read_rgb(game.stills[-1].path) for game in games if game.stills])
    pictures = [*map(CleanStill, corpus.pictures)] * max(1, round(_DRAWS_PER_PICTURE * effort))
    shards = _shards("pictures", pictures, draw, seed)
    for game in games:
        sources = spread(clean_pictures(game), max(1, round(_STILLS_PER_GAME * effort)), 0)
        sources += spread(plain_faults(game), max(1, round(_FAULTS_PER_GAME * effort)), 0)
        shards |= _shards(f"game-{game.name}", sources, draw, seed)
    return shards


def for_validation(corpus: Corpus) -> dict[str, Shard]:
    sources: list[Source] = []
    for game in corpus.split("validation"):
        sources += [*clean_stills(game), *plain_faults(game)]
    return _shards("validation", sources, plain, 0)


def for_threshold(paths: Sequence[Path]) -> dict[str, Shard]:
    def clean(source: Source, _: Generator) -> Iterator[Example]:
        yield Example("clean", read_picture(source.path))

    return _shards("threshold", [*map(CleanStill, paths)], clean, 0)


def _shards(name: str, sources: Sequence[Source], draw: Draw, seed: int) -> dict[str, Shard]:
    def examples(start: int) -> Iterator[Example]:
        rng = np.random.default_rng([seed, start, zlib.crc32(name.encode())])
        for source in sources[start : start + _SOURCES_PER_SHARD]:
            yield from draw(source, rng)

    starts = range(0, len(sources), _SOURCES_PER_SHARD)
    return {f"{name}-{start}": partial(examples, start) for start in starts}
