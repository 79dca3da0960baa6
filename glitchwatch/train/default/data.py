"""Which examples the default model is trained, combined and thresholded on."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from glitchwatch.capture.files.search import read_picture
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.manifest import Corpus, Game
from glitchwatch.evaluate.plan import threshold_half
from glitchwatch.train.default import labels
from glitchwatch.train.default.examples import (
    CleanStill,
    Example,
    clean_pictures,
    clean_stills,
    hard_scenery_examples,
    plain_examples,
    plain_faults,
    varied_examples,
)
from glitchwatch.train.default.shards import Batch, Draw, Source

_SOURCES_PER_SHARD = 32
# A game's frames resemble each other, so every game gets the same number of draws a round.
_STILLS_PER_GAME = 40
_FAULTS_PER_GAME = 72
_HARD_SCENERY_PER_GAME = 12
_MIN_GAMES = {"train": 2, "validation": 1}


def require_games(corpus: Corpus) -> None:
    for split, minimum in _MIN_GAMES.items():
        names = [game.name for game in corpus.split(split) if game.stills]
        if len(names) < minimum:
            raise GlitchwatchError(
                f"Training needs {minimum} or more {split} games with stills, and {corpus.root} "
                f"has {', '.join(names) or 'none'}. Add games with `glitchwatch corpus add`."
            )


def training_batches(corpus: Corpus, rounds: Sequence[int]) -> list[Batch]:
    """Each round draws new examples. Adding a game leaves the others' alone."""
    drawn = []
    for number in rounds:
        for game in corpus.split("train"):
            sources = spread(clean_pictures(game), _STILLS_PER_GAME, number)
            sources += spread(plain_faults(game), _FAULTS_PER_GAME, number)
            drawn += batches(game.name, sources, varied_examples, number)
        for folder, paths in itertools.groupby(corpus.pictures, lambda path: path.parent):
            drawn += batches(folder.name, list(map(CleanStill, paths)), varied_examples, number)
    return drawn


def hard_batches(corpus: Corpus, rounds: Sequence[int]) -> list[Batch]:
    """Rounds of only what is slowest to learn: real faults, and hard scenery."""
    drawn = []
    for number, game in itertools.product(rounds, corpus.split("train")):
        stills = spread(clean_pictures(game), _HARD_SCENERY_PER_GAME, number)
        faults = spread(plain_faults(game), _FAULTS_PER_GAME, number)
        drawn += batches(game.name, stills, hard_scenery_examples, number)
        drawn += batches(game.name, faults, varied_examples, number)
    return drawn


def spread(sources: Sequence[Source], count: int, number: int) -> list[Source]:
    """The sources of one round: spread over all of them, and none more than three times."""
    count = min(count, 3 * len(sources))
    order = np.random.default_rng(0).permutation(len(sources))
    return [sources[order[(number * count + at) % len(sources)]] for at in range(count)]


def validation_batches(games: Sequence[Game]) -> list[Batch]:
    return [
        batch
        for game in games
        for sources in (clean_stills(game), game.faults)
        for batch in batches(game.name, sources, plain_examples)
    ]


def threshold_batches(folder: Path) -> tuple[list[Batch], list[str]]:
    paths, games = threshold_half(folder)
    return unchanged_batches([CleanStill(path) for path in paths], folder.name), games


def unchanged_batches(sources: Sequence[Source], game: str = "") -> list[Batch]:
    return batches(game, sources, _as_it_is)


def _as_it_is(source: Source, rng: Generator) -> Iterator[Example]:
    yield Example(read_picture(source.path), labels.clean_cells())


def batches(game: str, sources: Sequence[Source], draw: Draw, number: int = 0) -> list[Batch]:
    starts = range(0, len(sources), _SOURCES_PER_SHARD)
    return [Batch(game, sources[at : at + _SOURCES_PER_SHARD], draw, number) for at in starts]
