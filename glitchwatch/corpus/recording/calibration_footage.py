"""Video of clean play for `calibrate`."""

import itertools
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import NS_PER_S, Pixels
from glitchwatch.corpus.files import writing
from glitchwatch.corpus.games.launch import GameEnded, check_machine, install
from glitchwatch.corpus.games.recipe import Recipe, Scene
from glitchwatch.corpus.games.script import Phase, film, script, ticks
from glitchwatch.corpus.games.stepper import PacedGame, built_injector, paced_game
from glitchwatch.corpus.outcome import Outcome
from glitchwatch.glitchify.batch.video_writer import VideoWriter
from glitchwatch.system.atomic import write_atomically_with

_TICKS_PER_S = 30  # at fewer, some games slow down, and some draw every step of their loading
_SPARSE = 15  # ticks: `calibrate` shows the model two frames a second


def record_footage(
    folder: Path, recipes: Sequence[Recipe], seconds: float, seed: int, sparse: bool
) -> Iterator[Outcome]:
    """`seconds` of each game after its setups, shared among its scenes. Keeps what is there."""
    check_machine()
    every = _SPARSE if sparse else 1
    with built_injector() as injector:
        for recipe in recipes:
            for scene in recipe.scenes:
                subject = f"{recipe.name} {scene.name}"
                path = folder / recipe.name / f"{scene.name}.mp4"
                try:
                    if not path.exists():
                        rng = random.Random(f"footage {seed} {subject}")
                        share_s = seconds / len(recipe.scenes)
                        install(recipe.packages)
                        with paced_game(recipe, scene, injector) as game:
                            pictures = _samples(game, recipe, scene, share_s, rng, every)
                            _write(path, recipe.size, pictures, every)
                except GlitchwatchError as error:
                    yield Outcome(subject, str(error), failed=True)
                else:
                    yield Outcome(subject, str(path))


def _samples(
    game: PacedGame, recipe: Recipe, scene: Scene, seconds: float, rng: random.Random, every: int
) -> Iterator[Pixels]:
    drawn, latest = itertools.count(), None

    def draw() -> Pixels:
        nonlocal latest
        # Two in a row, since engines that cull by the last frame's results need one to settle.
        place = next(drawn) % every
        if latest is None or place == 0:
            latest = game.step(seconds=1 / _TICKS_PER_S)
        elif place == every - 1:
            game.step(seconds=1 / _TICKS_PER_S)
        else:
            game.skip(1 / _TICKS_PER_S)
        return latest

    played = 0
    waits = script(game.screen, scene, recipe.pause, rng, first_pause_s=seconds / 2)
    try:
        for tick, (phase, picture) in enumerate(
            film(game, ticks(waits, _TICKS_PER_S), _TICKS_PER_S, draw)
        ):
            if tick % every == 0:
                yield picture
            played += phase is not Phase.LOADING
            if played >= seconds * _TICKS_PER_S:
                return
    except GameEnded:  # as it does at the end of a level
        if played < _TICKS_PER_S:
            raise


def _write(path: Path, size: tuple[int, int], pictures: Iterator[Pixels], every: int) -> None:
    def write(draft: Path) -> None:
        with draft.open("wb") as file, VideoWriter(file, size, lossless=True) as writer:
            for index, picture in enumerate(pictures):
                writer.write(picture, index * NS_PER_S * every // _TICKS_PER_S)

    with writing(path):
        write_atomically_with(path, write)
