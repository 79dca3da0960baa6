"""Gives choices in a shuffled order, each once before any comes twice."""

import random
from collections.abc import Iterator, Sequence


class ShuffledQueue:
    """A choice that a still scene cannot show stays at the front, so that the kinds even out."""

    def __init__(self, choices: Sequence[str], rng: random.Random) -> None:
        self._all, self._random = list(choices), rng
        self._left: list[str] = []

    def candidates(self) -> Iterator[str]:
        """Each choice once, the longest overdue first. Call `remove` on the one that is used."""
        tried = dict.fromkeys(self._left)
        yield from tried
        if len(tried) < len(set(self._all)):
            self._left += self._random.sample(self._all, len(self._all))
            yield from (choice for choice in dict.fromkeys(self._left) if choice not in tried)

    def remove(self, choice: str) -> None:
        self._left.remove(choice)
