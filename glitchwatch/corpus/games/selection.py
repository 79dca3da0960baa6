"""Turns the flags that name games, and their size, into recipes."""

import re
from collections.abc import Sequence
from dataclasses import replace

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.games.recipe import Recipe, known_games, load_recipe
from glitchwatch.corpus.manifest import SPLITS

_MOUSE_STEP = re.compile(r"^(mousemove|press) (\d+) (\d+)$")


def chosen_recipes(words: Sequence[str], height: int | None = None) -> list[Recipe]:
    """Each word is a bundled game, a .toml recipe, or a split that stands for all its games."""
    recipes: list[Recipe] = []
    for word in words:
        if word in SPLITS:
            recipes += [each for each in map(load_recipe, known_games()) if each.split == word]
        else:
            recipes.append(load_recipe(word))
    distinct = {recipe.name: recipe for recipe in recipes}.values()
    return [_resized(recipe, height or recipe.size[1]) for recipe in distinct]


def limit_height(recipe: Recipe, height: int) -> Recipe:
    """At this height if it is less, and the recipe can tell the game so."""
    try:
        return _resized(recipe, min(height, recipe.size[1]))
    except GlitchwatchError:
        return recipe


def _resized(recipe: Recipe, height: int) -> Recipe:
    """Rewrites the size wherever the recipe names it, and scales the places that it points at."""
    if height == recipe.size[1]:
        return recipe
    zoom = height / recipe.size[1]
    size = round(recipe.size[0] * zoom / 2) * 2, height
    new = dict(zip(map(str, recipe.size), map(str, size), strict=True))
    sides = re.compile(rf"(?<!\d)({'|'.join(new)})(?!\d)")

    def sized(text: str) -> str:
        return sides.sub(lambda side: new[side[1]], text)

    def scaled_steps(steps: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(
            _MOUSE_STEP.sub(
                lambda m: f"{m[1]} {int(int(m[2]) * zoom)} {int(int(m[3]) * zoom)}", step
            )
            for step in steps
        )

    for scene in recipe.scenes:
        if set(sides.findall(" ".join([scene.command, *recipe.files.values()]))) != new.keys():
            raise GlitchwatchError(
                f"The recipe of {recipe.name} does not tell the game its width and height, so "
                "--height cannot change them. Play it in a run without --height."
            )
    scenes = tuple(
        replace(
            scene,
            command=sized(scene.command),
            setup=scaled_steps(scene.setup),
            play=scaled_steps(scene.play),
        )
        for scene in recipe.scenes
    )
    files = {name: sized(text) for name, text in recipe.files.items()}
    return replace(recipe, size=size, files=files, scenes=scenes)
