"""Deals choices in turn, keeping back those that cannot be played yet."""

import random
from collections.abc import Iterator, Sequence


class Deck:
    """A card that a still scene cannot show stays on top, so that the kinds even out."""

    def __init__(self, cards: Sequence[str], rng: random.Random) -> None:
        self._all, self._random = list(cards), rng
        self._left: list[str] = []

    def candidates(self) -> Iterator[str]:
        """Each card once, the longest overdue first. Stop at the one that is `played`."""
        tried = dict.fromkeys(self._left)
        yield from tried
        if len(tried) < len(set(self._all)):
            self._left += self._random.sample(self._all, len(self._all))
            yield from (card for card in dict.fromkeys(self._left) if card not in tried)

    def played(self, card: str) -> None:
        self._left.remove(card)
