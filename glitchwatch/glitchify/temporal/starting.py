"""Starts a glitch in time on a picture, if it could be seen there."""

import math
import zlib
from dataclasses import dataclass

import numpy as np

from glitchwatch.core.frame import Pixels
from glitchwatch.core.kinds import (
    BLACK_SCREEN,
    FLASH,
    FLICKER,
    FREEZE,
    HITCH,
    TEARING,
    TEMPORAL_KINDS,
)
from glitchwatch.glitchify.canvas import Canvas
from glitchwatch.glitchify.dice import Dice
from glitchwatch.glitchify.temporal import wrong_frames
from glitchwatch.glitchify.temporal.episode import Episode, Shown, Stall
from glitchwatch.glitchify.temporal.flicker import flicker
from glitchwatch.glitchify.temporal.history import History

ADJACENT_TEARING = "adjacent_tearing"  # labelled `tearing`, which is also a painter's name
EFFECTS = (*TEMPORAL_KINDS, ADJACENT_TEARING)

_SEEDS_TRIED = 8
_HITCH_RESTS = 4  # a hitch is this many times longer than the scene's own frames, or more


@dataclass(frozen=True, slots=True)
class _Lengths:
    mild_s: float
    severe_s: float
    # Beyond these it would be another kind, whatever length was asked for.
    least_s: float
    most_s: float = math.inf


_LENGTHS = {
    FREEZE: _Lengths(3.3, 6.0, 3.0),
    HITCH: _Lengths(0.15, 1.0, 0.1, 2.0),
    BLACK_SCREEN: _Lengths(0.5, 4.0, 0.2),
    FLASH: _Lengths(0.25, 0.25, 0.25, 0.25),  # it ends sooner, by its count of frames
    FLICKER: _Lengths(0.8, 3.0, 0.4),
    ADJACENT_TEARING: _Lengths(0.6, 2.0, 0.0),
}
_SPOILERS = {
    BLACK_SCREEN: wrong_frames.black_screen,
    FLASH: wrong_frames.flash,
    FLICKER: flicker,
    ADJACENT_TEARING: wrong_frames.tearing,
}


@dataclass(frozen=True, slots=True)
class Wish:
    """What is left as None is drawn from the seed."""

    effect: str
    seed: int
    severity: float | None = None
    lasts_s: float | None = None
    room_s: float = math.inf  # until the stream ends, or the next glitch is due


@dataclass(frozen=True, slots=True, eq=False)
class Started:
    episode: Episode
    first: Shown
    seed: int
    severity: float


def longest_s(effect: str, lasts_s: float | None) -> float:
    lengths = _LENGTHS[effect]
    return min(max(lasts_s or lengths.severe_s, lengths.least_s), lengths.most_s)


def start(wish: Wish, picture: Pixels, time_s: float, history: History) -> Started | None:
    """`history` has been given this picture, and must be given each one that follows."""
    for seed in range(wish.seed, wish.seed + _SEEDS_TRIED):
        rng = np.random.default_rng([seed % 2**64, zlib.crc32(wish.effect.encode())])
        dice = Dice(rng, wish.severity)
        episode = _episode(wish, dice, picture, time_s, history)
        if episode is None:
            return None
        if first := episode.show(picture, time_s):
            return Started(episode, first, seed, dice.severity)
    return None


def _episode(
    wish: Wish, dice: Dice, picture: Pixels, time_s: float, history: History
) -> Episode | None:
    effect, lengths = wish.effect, _LENGTHS[wish.effect]
    drawn_s = dice.graded(lengths.mild_s, lengths.severe_s)
    least_s = lengths.least_s
    if effect == HITCH:
        least_s = max(least_s, _HITCH_RESTS * history.longest_rest_s)
    if least_s > wish.room_s or history.previous is None:
        return None
    length_s = min(max(wish.lasts_s or drawn_s, least_s), lengths.most_s, wish.room_s)
    if effect in (FREEZE, HITCH):
        gap = effect == HITCH or dice.chance(0.3)
        return Stall(effect, picture, gap, time_s, length_s) if history.is_moving else None
    form, spoil = _SPOILERS[effect](Canvas(picture, None, picture), dice, history)
    frames = dice.weighted({1: 2, 2: 1}) if effect == FLASH else math.inf
    kind = TEARING if effect == ADJACENT_TEARING else effect
    return Episode(kind, form, spoil, time_s, length_s, frames)
