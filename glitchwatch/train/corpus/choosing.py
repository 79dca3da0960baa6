"""Turns the words that name games into recipes."""

from collections.abc import Sequence

from glitchwatch.train.corpus.manifest import SPLITS
from glitchwatch.train.corpus.recipe import Recipe, known_games, load_recipe


def chosen_recipes(words: Sequence[str]) -> list[Recipe]:
    """Each word is a bundled game, a .toml recipe, or a split that stands for all its games."""
    recipes: list[Recipe] = []
    for word in words:
        if word in SPLITS:
            recipes += [each for each in map(load_recipe, known_games()) if each.split == word]
        else:
            recipes.append(load_recipe(word))
    return list({recipe.name: recipe for recipe in recipes}.values())
