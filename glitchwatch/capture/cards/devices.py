"""Lists capture cards, finds the one that was asked for, and ranks its modes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

from glitchwatch.capture.cards.levels import Levels
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable
from glitchwatch.system import host

_LARGEST = 1920, 1080  # more costs four times the CPU, and clips are at most 720p
_SLOWEST_FPS, _FASTEST_FPS = 30, 60
_NEARLY = 0.8  # so that 25 and 50 a second will do for 30 and 60


@dataclass(frozen=True, slots=True)
class Card:
    device: str  # the system's name for it, which may change when it is plugged in again
    name: str


@dataclass(frozen=True, slots=True)
class Mode:
    width: int
    height: int
    fps: float
    compressed: bool
    options: Mapping[str, str]  # those that make FFmpeg choose it


class Driver(Protocol):
    """One system's way to its cards. Each is a module."""

    FORMAT: str  # FFmpeg's name for it
    OPTIONS: dict[str, str]
    ADVICE: str  # for a card that is missing or will not open

    def cards(self) -> list[Card]: ...

    def address(self, card: Card) -> str: ...

    def modes(self, card: Card) -> list[Mode]:
        """Empty if the card does not say."""

    def levels(self, card: Card) -> Levels:
        """Of an open card, where FFmpeg does not pass them on."""


@dataclass(frozen=True, slots=True)
class CardSource:
    card: Card
    same_model: frozenset[Card] = frozenset()  # other cards of its make, which show other consoles
    levels: Levels = Levels.AUTO

    @classmethod
    def among(cls, cards: Sequence[Card], card: Card, levels: Levels = Levels.AUTO) -> Self:
        same_model = frozenset(
            other for other in cards if other.name == card.name and other != card
        )
        return cls(card, same_model, levels)

    @property
    def name(self) -> str:
        return f'card "{printable(self.card.name[:200])}"'

    def find_again(self, cards: Sequence[Card]) -> Card | None:
        """By its name: its old device may be a webcam's by now."""
        alike = (
            card for card in cards if card.name == self.card.name and card not in self.same_model
        )
        return self.card if self.card in cards else next(alike, None)


def driver() -> Driver:
    if host.name() == "win32":
        from glitchwatch.capture.cards import directshow

        return directshow
    if host.name() == "darwin":
        from glitchwatch.capture.cards import avfoundation

        return avfoundation
    from glitchwatch.capture.cards import v4l2

    return v4l2


def list_cards() -> list[Card]:
    """Cameras too, since no system tells them apart."""
    return driver().cards()


def find_card(cards: Sequence[Card], wanted: str) -> Card:
    """By its number in the list, its device, its name or, failing those, part of its name."""
    if not cards:
        raise GlitchwatchError(f"No capture card was found. {driver().ADVICE}")
    matches = _matching(cards, wanted.strip())
    if len(matches) == 1:
        return matches[0]
    problem = f"{len(matches)} capture cards match" if matches else "No capture card matches"
    lines = [f"{number:>3}  {printable(card.name)}" for number, card in enumerate(cards, 1)]
    advice = f'{problem} "{printable(wanted)}". Give --card one of these numbers or names:'
    raise GlitchwatchError("\n".join([advice, *lines]))


def _matching(cards: Sequence[Card], wanted: str) -> list[Card]:
    if not wanted or wanted.isdecimal():
        return [card for number, card in enumerate(cards, 1) if str(number) == wanted]
    devices = wanted, os.path.realpath(wanted)  # as /dev/v4l/by-id/ links to one
    name = wanted.casefold()
    exact = [card for card in cards if card.device in devices or card.name.casefold() == name]
    return exact or [card for card in cards if name in card.name.casefold()]


def best_first(modes: Sequence[Mode], fps: float) -> list[Mode]:
    """Fast enough, then large, then uncompressed. A card's own default is often 480p or 5 fps."""
    wanted = min(max(fps, _SLOWEST_FPS), _FASTEST_FPS)

    def sort_key(mode: Mode) -> tuple[float, ...]:
        fits = mode.width <= _LARGEST[0] and mode.height <= _LARGEST[1]
        return (
            mode.fps >= _NEARLY * wanted,
            mode.fps >= _NEARLY * _SLOWEST_FPS,
            fits,
            mode.width * mode.height * (1 if fits else -1),
            round(min(mode.fps, wanted)),
            not mode.compressed,
            -abs(mode.fps - fps),
        )

    return sorted(modes, key=sort_key, reverse=True)
