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
from glitchwatch.core.frame import Pixels
from glitchwatch.corpus.takes import Take
from glitchwatch.detectors.dinov2 import COLUMNS, ROWS, Dinov2
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.second_stage import KINDS
from glitchwatch.train.heads.bank import Arrays, Bank, save_arrays
from glitchwatch.train.heads.layers import CLEAN
from glitchwatch.train.heads.work import say
from glitchwatch.train.second_stage.examples import Example, of_take, varied, with_fine_glitches
from glitchwatch.train.takes import pictures_of_each_game, seconds_per_game

Source = Callable[[], Iterable[Example]]

_FRAMES = 9  # times the root of a game's seconds, so that no game outweighs the rest
_PICTURES_PER_SHARD, _DRAWS_PER_PICTURE = 40, 3


class PatchBank(Bank):
    def _example(self, shard: Any, row: int, rng: Generator | None) -> dict[str, NDArray[Any]]:
        return {"patches": shard["patches"][row], "masks": shard["masks"][row]}


class Describer:
    def __init__(self, backbone: Dinov2, work: Path) -> None:
        self._backbone, self._work = backbone, work

    def shards(self, sources: Mapping[str, Source], first: Ensemble | None = None) -> list[Path]:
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


def of_takes(takes: Mapping[Path, Take], amount: float) -> dict[str, Source]:
    seconds = seconds_per_game(takes)
    return {
        f"{take.game}-{video.stem}": partial(
            of_take,
            video,
            take,
            1 + int(amount * _FRAMES * take.duration_s / seconds[take.game] ** 0.5),
        )
        for video, take in takes.items()
    }


def of_pictures(name: str, paths: Sequence[Path]) -> dict[str, Source]:
    def clean(start: int) -> Iterator[Example]:
        for path in paths[start : start + _PICTURES_PER_SHARD]:
            yield Example("clean", read_picture(path))

    starts = range(0, len(paths), _PICTURES_PER_SHARD)
    return {f"{name}-{start}": partial(clean, start) for start in starts}


def for_training(
    takes: Mapping[Path, Take], pictures: Sequence[Path], seed: int, effort: float
) -> dict[str, Source]:
    others = pictures_of_each_game(takes)
    drawn = [*pictures] * max(1, round(_DRAWS_PER_PICTURE * effort))
    sources = of_takes(takes, effort) | of_pictures("pictures", drawn)
    return {
        name: partial(_varied, each, others, f"{seed} {name}") for name, each in sources.items()
    }


def for_validation(takes: Mapping[Path, Take], effort: float) -> dict[str, Source]:
    painted = {
        f"{name}-painted": partial(_painted, each, name)
        for name, each in of_takes(takes, effort / 4).items()
    }
    return of_takes(takes, effort / 2) | painted


def _painted(source: Source, seed: str) -> Iterator[Example]:
    return with_fine_glitches(source(), np.random.default_rng(zlib.crc32(seed.encode())))


def _varied(source: Source, others: Sequence[Pixels], seed: str) -> Iterator[Example]:
    rng = np.random.default_rng(zlib.crc32(seed.encode()))
    for example in source():
        yield from varied(example, others, rng)
