"""Which examples the default model is trained, combined and thresholded on."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from numpy.random import Generator

from glitchwatch.capture.files import read_picture
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.train.corpus.manifest import Corpus, Game
from glitchwatch.train.default import labels
from glitchwatch.train.default.examples import (
    Backdrop,
    Example,
    backdrops,
    plain_examples,
    restyled_examples,
    varied_examples,
)
from glitchwatch.train.default.shards import Draw, Source
from glitchwatch.train.evaluation.plan import plan_folders

_SOURCES_PER_SHARD = 64
_LEAST_GAMES = {"train": 2, "validation": 1}


@dataclass(frozen=True, slots=True)
class Batch:
    """The sources of one shard."""

    sources: Sequence[Source]
    draw: Draw
    round: int = 0


def require_games(corpus: Corpus) -> None:
    for split, least in _LEAST_GAMES.items():
        names = [game.name for game in corpus.split(split) if game.stills]
        if len(names) < least:
            raise GlitchwatchError(
                f"Training needs {least} or more {split} games with stills, and {corpus.root} has "
                f"{', '.join(names) or 'none'}. Add games with `glitchwatch corpus add`."
            )


def training_batches(corpus: Corpus, rounds: int) -> list[Batch]:
    """Each round draws new examples from every source. Adding a game leaves the others' alone."""
    groups: list[Sequence[Source]] = []
    for game in corpus.split("train"):
        twins = [Backdrop(path) for path in dict.fromkeys(fault.clean for fault in game.faults)]
        groups += [backdrops(game), game.faults, game.faults[::-1], twins]
    for _, pictures in itertools.groupby(corpus.pictures, lambda path: path.parent):
        groups.append([Backdrop(path) for path in pictures])
    return [
        Batch(part, varied_examples, number)
        for number in range(rounds)
        for group in groups
        for part in _parts(group)
    ]


def restyled_batches(corpus: Corpus) -> list[Batch]:
    sources = [source for game in corpus.split("train") for source in backdrops(game)]
    sources += [Backdrop(path) for path in corpus.pictures]
    return [Batch(part, restyled_examples) for part in _parts(sources[::4])]


def validation_batches(games: Sequence[Game]) -> list[Batch]:
    groups = [group for game in games for group in (backdrops(game), game.faults)]
    return [Batch(part, plain_examples) for group in groups for part in _parts(group)]


def threshold_batches(folder: Path) -> tuple[list[Batch], list[str]]:
    """The pictures of every other game in the folder, so that the rest can still be measured on."""
    tasks = plan_folders([folder], [])
    games = sorted({task.frames[0].game for task in tasks})[::2]
    sources = [Backdrop(task.file) for task in tasks if task.frames[0].game in games]
    return [Batch(part, _as_it_is) for part in _parts(sources)], games


def _as_it_is(source: Source, rng: Generator) -> Iterator[Example]:
    yield Example(read_picture(source.path), labels.clean_cells())


def _parts(sources: Sequence[Source]) -> list[Sequence[Source]]:
    starts = range(0, len(sources), _SOURCES_PER_SHARD)
    return [sources[start : start + _SOURCES_PER_SHARD] for start in starts]
