"""Records games into a corpus, a scene at a time, leaving out the scenes that it already has."""

import contextlib
import random
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels
from glitchwatch.corpus.duplicates import DuplicateFilter
from glitchwatch.corpus.games.launch import RunningGame, check_machine, install, running_game
from glitchwatch.corpus.games.recipe import Recipe, Scene
from glitchwatch.corpus.games.stepper import Stepper, built_injector, stepped_game
from glitchwatch.corpus.manifest import Fault, Game, Still, write_picture
from glitchwatch.corpus.outcome import Outcome
from glitchwatch.corpus.recording.faults import collect_faults
from glitchwatch.corpus.update import add_to_game, choose_split, find_game, open_corpus

STILL_EVERY_S = 0.8
_MIN_DISTINCT = 3  # stills; a scene with fewer never got past a menu or a black screen


@dataclass(frozen=True, slots=True)
class RecordOptions:
    """For each scene."""

    stills: int
    faults: int
    fault_limit_s: float
    seed: int = 0
    held_out: bool = False  # the faults are those that no model learns, in place of the others


def record_games(
    folder: Path, recipes: Sequence[Recipe], options: RecordOptions
) -> Iterator[Outcome]:
    check_machine()
    injects = options.faults and any(scene.faults for r in recipes for scene in r.scenes)
    with built_injector() if injects else contextlib.nullcontext() as injector:
        for recipe in recipes:
            yield from record_game(folder, recipe, options, injector)


def record_game(
    folder: Path, recipe: Recipe, options: RecordOptions, injector: Path | None
) -> Iterator[Outcome]:
    """A scene that fails is reported, and the others are still recorded."""
    corpus = open_corpus(folder)
    try:
        split = choose_split(corpus, recipe.name, recipe.split)
        game = find_game(corpus, recipe.name) or Game(recipe.name, split)
        missing = [(scene, _missing(game, scene, options)) for scene in recipe.scenes]
        if jobs := [(scene, left) for scene, left in missing if left.stills or left.faults]:
            install(recipe.packages)
        else:
            yield Outcome(recipe.name, "nothing left to record")
    except GlitchwatchError as error:
        yield Outcome(recipe.name, str(error), failed=True)
        return
    for scene, left in jobs:
        subject = f"{recipe.name} {scene.name}"
        try:
            for text in _record_scene(corpus.root, recipe, scene, left, injector):
                yield Outcome(subject, text)
        except GlitchwatchError as error:
            yield Outcome(subject, str(error), failed=True)


def _missing(game: Game, scene: Scene, options: RecordOptions) -> RecordOptions:
    has_stills = any(still.scene == scene.name for still in game.stills)
    faults = game.held_out if options.held_out else game.faults
    has_faults = any(fault.path.name.startswith(f"{scene.name}-") for fault in faults)
    return replace(
        options,
        stills=0 if has_stills else options.stills,
        faults=0 if has_faults or not scene.faults else options.faults,
    )


def _record_scene(
    root: Path, recipe: Recipe, scene: Scene, options: RecordOptions, injector: Path | None
) -> Iterator[str]:
    """Loading costs most, so one launch serves both: the injector idles until the first step."""
    rng = random.Random(f"{options.seed} {recipe.name} {scene.name}")
    with contextlib.ExitStack() as stack:
        game: RunningGame | Stepper
        if options.faults and injector:
            game = stack.enter_context(stepped_game(recipe, scene, injector))
        else:
            game = stack.enter_context(running_game(recipe, scene))
        if options.stills:
            with game.screen.playing(scene.play, rng):
                kept = distinct(_shots(game, options.stills))
            yield f"{_save_stills(root, recipe, scene, kept)} stills"
        if isinstance(game, Stepper):
            folder = "held-out" if options.held_out else "faults"
            stem = root / "games" / recipe.name / folder / scene.name
            found = collect_faults(
                game, scene.play, stem, options.faults, options.fault_limit_s, rng, options.held_out
            )
            yield f"{_save_faults(root, recipe, found, options.held_out)} faults"


def still_path(root: Path, game: str, scene: str, index: int) -> Path:
    return root / "games" / game / "stills" / f"{scene}-{index:03}.png"


def distinct(shots: Iterable[Pixels]) -> list[tuple[int, Pixels]]:
    """A scene's shots, numbered, without near-duplicates."""
    seen, shots = DuplicateFilter(), list(shots)
    kept = [(index, shot) for index, shot in enumerate(shots) if seen.add(shot)]
    if len(kept) < min(_MIN_DISTINCT, len(shots)):
        raise GlitchwatchError(
            "The picture hardly changed, so the scene did not start. Try again on a quieter "
            "machine, or watch it with `glitchwatch corpus play`."
        )
    return kept


def _shots(game: RunningGame | Stepper, count: int) -> Iterator[Pixels]:
    start = time.monotonic()
    for index in range(count):
        time.sleep(max(0, start + index * STILL_EVERY_S - time.monotonic()))
        game.check_alive()
        yield game.screen.grab()


def _save_stills(root: Path, recipe: Recipe, scene: Scene, kept: list[tuple[int, Pixels]]) -> int:
    stills = []
    for index, shot in kept:
        path = write_picture(still_path(root, recipe.name, scene.name, index), shot)
        stills.append(Still(path, scene.name, round(index * STILL_EVERY_S, 3)))
    add_to_game(root, recipe.name, recipe.split, stills=stills)
    return len(stills)


def _save_faults(root: Path, recipe: Recipe, found: Iterable[Fault], held_out: bool) -> int:
    faults: list[Fault] = []
    try:
        for fault in found:
            faults.append(fault)
    except GlitchwatchError:
        if not faults:  # those from before a crash are as good as any
            raise
    if not faults:
        raise GlitchwatchError("No fault showed in the time allowed. Raise --fault-time.")
    if held_out:
        add_to_game(root, recipe.name, recipe.split, held_out=faults)
    else:
        add_to_game(root, recipe.name, recipe.split, faults=faults)
    return len(faults)
