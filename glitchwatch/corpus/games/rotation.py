"""Launches games in turn, so that a run that is cut short has some play of each."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.games.recipe import Recipe
from glitchwatch.corpus.games.stepper import NotSteppable, built_injector
from glitchwatch.corpus.outcome import Outcome

MIN_PLAY_S = 1.0
_MAX_FAILURES = 3  # launches in a row


def play_in_turn(
    recipes: Sequence[Recipe],
    left_s: Callable[[Recipe], float],
    launch: Callable[[Recipe, Path], str],
) -> Iterator[Outcome]:
    """`launch` is given the injector, and says what it did. A failed outcome is a game given up."""
    failures: Counter[str] = Counter()

    def unfinished() -> list[Recipe]:
        return [r for r in recipes if failures[r.name] < _MAX_FAILURES and left_s(r) >= MIN_PLAY_S]

    if not unfinished():
        return
    with built_injector() as injector:
        while recipe := max(unfinished(), key=left_s, default=None):
            try:
                text = launch(recipe, injector)
                failures[recipe.name] = 0
            except GlitchwatchError as error:
                text = str(error)
                failures[recipe.name] += _MAX_FAILURES if isinstance(error, NotSteppable) else 1
            yield Outcome(recipe.name, text, failed=failures[recipe.name] >= _MAX_FAILURES)
