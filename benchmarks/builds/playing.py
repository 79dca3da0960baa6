"""Launches one build of a game, and plays its tour on a stepped clock."""

import contextlib
import itertools
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.builds.edits import make_stand_ins
from benchmarks.builds.tour import Change, Tour
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels
from glitchwatch.corpus.games.recipe import Recipe, Scene, load_recipe
from glitchwatch.corpus.games.script import Phase, ticks
from glitchwatch.corpus.games.stepper import PacedGame, built_injector, paced_game

_SEED_LIBRARY = "seed.so"
_SETUP_FPS = 20
_TIMEOUT_S = 300


@dataclass(frozen=True, slots=True)
class Launch:
    fps: int
    rows: int
    start_s: float  # of the tour pass before the first picture
    seed: int
    change: Change | None = None


@contextlib.contextmanager
def built_libraries() -> Iterator[Path]:
    """The injector, with the library that sets the seed beside it."""
    with built_injector() as injector:
        source, library = Path(__file__).with_name("seed.c"), injector.with_name(_SEED_LIBRARY)
        subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, source], check=True)
        library.chmod(0o755)
        yield injector


def video_size(tour: Tour, launch: Launch) -> tuple[int, int]:
    width, height = tour.window or (16, 9)
    return round(launch.rows * width / height / 2) * 2, launch.rows


def frame_count(tour: Tour, launch: Launch) -> int:
    return round((tour.duration_s - launch.start_s) * launch.fps)


@contextlib.contextmanager
def playing(
    tour: Tour, launch: Launch, injector: Path, every: int = 1
) -> Iterator[Iterator[Pixels]]:
    """The pictures of the tour. With `every`, the frames between pass without being drawn."""
    with tempfile.TemporaryDirectory(prefix="glitchwatch-") as work, _time_limit(tour.game):
        recipe = _recipe(tour, launch, injector, Path(work))
        with paced_game(recipe, recipe.scenes[0], injector) as game:
            yield _pictures(game, tour, launch, every)


def _pictures(game: PacedGame, tour: Tour, launch: Launch, every: int) -> Iterator[Pixels]:
    def frames(steps: Iterable[str], fps: int) -> Iterator[Phase]:
        return ticks(((Phase.PLAY, s) for step in steps for s in game.screen.waits(step)), fps)

    for _ in frames(tour.setup, _SETUP_FPS):
        game.step_unseen(1 / _SETUP_FPS)
    texture = launch.change.dropped_texture if launch.change else None
    fault, seed = ("missing_object", -texture) if texture else (None, 0)
    numbers = range(-round(launch.start_s * launch.fps), frame_count(tour, launch))
    size, tick_s = video_size(tour, launch), 1 / launch.fps
    for number, _ in zip(numbers, frames(itertools.cycle(tour.play), launch.fps), strict=False):
        if number < -1 or (number >= 0 and number % every):
            game.step_unseen(tick_s)
            continue
        picture = game.step(fault, seed, tick_s)
        if number >= 0:
            yield np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))


def _recipe(tour: Tour, launch: Launch, injector: Path, work: Path) -> Recipe:
    width, height = size = tour.window or video_size(tour, launch)

    def filled(text: str) -> str:
        for name, value in ("WIDTH", width), ("HEIGHT", height), ("SEED", launch.seed):
            text = text.replace(f"@{name}@", str(value))
        return text

    recipe, change = load_recipe(tour.game), launch.change
    command = (
        f"export LD_PRELOAD=$LD_PRELOAD:{injector.with_name(_SEED_LIBRARY)}\n"
        f"export TOUR_SEED=@SEED@ GLFAULT_INSTANT_LOADING=1\n{tour.command}"
    )
    return replace(
        recipe,
        size=size,
        files={name: filled(text) for name, text in (recipe.files | tour.files).items()},
        scenes=(Scene("tour", filled(command), (), (), faults=True),),
        stand_ins=make_stand_ins(change.edit, tour.data, work) if change and change.edit else (),
    )


@contextlib.contextmanager
def _time_limit(game: str) -> Iterator[None]:
    def give_up(*_: object) -> None:
        raise GlitchwatchError(f"{game} did not finish its tour in {_TIMEOUT_S} s.")

    before = signal.signal(signal.SIGALRM, give_up)
    signal.alarm(_TIMEOUT_S)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)
