"""Shows the same renderer faults at many moments of a game, and keeps the frames around each.

A moment's folder has clean-TICK.png and, for each bug that shows there, NAME-SEED-TICK.png.
"""

import itertools
import random
from dataclasses import replace

import cv2

from glitchwatch.corpus.duplicates import DuplicateFilter
from glitchwatch.corpus.games.launch import GameEnded, install
from glitchwatch.corpus.games.recipe import load_recipe
from glitchwatch.corpus.games.stepper import paced_game
from glitchwatch.corpus.manifest import write_picture
from glitchwatch.corpus.recording.clips import visible_fault
from glitchwatch.corpus.recording.faults import CleanPair, FaultyFrame

FPS = 30
LEAD_TICKS, FAULT_TICKS, CLEAN_TICK = (0, 1, 2, 3), (4, 16), 17  # a fault lasts 0.4 s

_BUGS, _LAUNCHES, _MOMENTS = 8, 2, 4  # moments in each launch
_BETWEEN_MOMENTS_S = 3.0
_MOST_DRAWS = 3 * _BUGS
_ROWS = 360
_SEE_THROUGH = "lost_channel", "wireframe", "bad_indices"


def record(name, library, out):
    recipe = _small(load_recipe(name))
    if not (scenes := [scene for scene in recipe.scenes if scene.faults]):
        raise SystemExit(f"Faults cannot be injected into {name}. Leave that game out.")
    scene = scenes[-1]
    install(recipe.packages)
    bugs, seen = [], DuplicateFilter()
    for launch in range(_LAUNCHES):
        rng = random.Random(f"{name} {launch}")
        with paced_game(recipe, scene, library) as game:
            try:
                for step in scene.setup:
                    game.screen.act(step, lambda seconds: _pass(game, seconds))
                for moment in range(_MOMENTS):
                    # Games that play themselves would otherwise show each moment twice.
                    _play(game, scene.play, rng, _BETWEEN_MOMENTS_S * rng.uniform(0.5, 1.5))
                    if seen.add(game.step()):  # the very same picture again would be too easy
                        bugs = bugs or _choose(game, rng)
                        _shoot(game, bugs, out / name / f"{launch}-{moment}")
            except GameEnded as ending:
                print(f"{name}: {ending}")


def _small(recipe):
    """At 360 rows, if the recipe sets the size and clicks on nothing."""
    texts = [*recipe.files.values(), *(scene.command for scene in recipe.scenes)]
    clicks = any(step.startswith("press") for scene in recipe.scenes for step in scene.setup)
    if clicks or recipe.size != (1280, 720) or not any("1280" in text for text in texts):
        return recipe

    def halved(text):
        text = text.replace("mousemove 640 360", "mousemove 320 180")
        return text.replace("1280", "640").replace("720", "360")

    scenes = [
        replace(scene, command=halved(scene.command), setup=tuple(map(halved, scene.setup)))
        for scene in recipe.scenes
    ]
    files = {name: halved(text) for name, text in recipe.files.items()}
    return replace(recipe, size=(640, 360), files=files, scenes=tuple(scenes))


def _pass(game, seconds):
    game.skip(seconds)
    game.step()


def _play(game, moves, rng, seconds):
    while seconds > 0:
        for wait_s in itertools.chain(game.screen.waits(rng.choice(moves or ["wait 1"])), [0.1]):
            game.skip(wait_s := min(wait_s, max(seconds, 0.1)))
            seconds -= wait_s
    game.step()  # engines that cull by the last frame's results need one to settle


def _choose(game, rng):
    """Drawn at random, so two bugs may be the same fault with different seeds."""
    drawn = (visible_fault(game, rng) for _ in range(_MOST_DRAWS))
    return [(fault.name, fault.seed) for fault in itertools.islice(filter(None, drawn), _BUGS)]


def _shoot(game, bugs, folder):
    def keep(name, tick, picture):
        size = round(picture.shape[1] * _ROWS / picture.shape[0]), _ROWS
        small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        write_picture(folder / f"{name}-{tick}.png", small)

    def draw(name, seed):
        if name in _SEE_THROUGH:  # a game that never clears would show the bug drawn before
            game.step()
        return game.step(name, seed)

    first, last = FAULT_TICKS
    for tick in LEAD_TICKS:
        keep("clean", tick, game.step(seconds=1 / FPS))
    before = game.step(seconds=1 / FPS)
    attempts = {bug: FaultyFrame(bug[0], draw(*bug)) for bug in bugs}
    moment = CleanPair(before, game.step())
    game.skip((last - first - 1) / FPS)
    game.step(seconds=1 / FPS)
    for (name, seed), attempt in attempts.items():
        if moment.mask(attempt) is not None:  # the true mask says only whether the bug shows
            keep(f"{name}-{seed}", first, attempt.pixels)
            keep(f"{name}-{seed}", last, draw(name, seed))
    keep("clean", CLEAN_TICK, game.step(seconds=1 / FPS))
