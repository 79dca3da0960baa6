"""Starts a temporal glitch on a picture, if it could be seen there."""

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
from glitchwatch.glitchify.randomness import RandomSource
from glitchwatch.glitchify.temporal import wrong_frames
from glitchwatch.glitchify.temporal.episode import Episode, GlitchedFrame, Stall
from glitchwatch.glitchify.temporal.flicker import flicker
from glitchwatch.glitchify.temporal.history import History

ADJACENT_TEARING = "adjacent_tearing"  # labelled `tearing`, which is also a painter's name
EFFECTS = (*TEMPORAL_KINDS, ADJACENT_TEARING)

_SEEDS_TRIED = 8
_HITCH_FACTOR = 4  # a hitch is this many times longer than the scene's own frames, or more


@dataclass(frozen=True, slots=True)
class _Lengths:
    mild_s: float
    severe_s: float
    # Beyond these it would be another kind, whatever length was asked for.
    min_s: float
    max_s: float = math.inf


_LENGTHS = {
    FREEZE: _Lengths(3.3, 6.0, 3.0),
    HITCH: _Lengths(0.15, 1.0, 0.1, 2.0),
    BLACK_SCREEN: _Lengths(0.5, 4.0, 0.2),
    FLASH: _Lengths(0.25, 0.25, 0.25, 0.25),  # it ends sooner, by its count of frames
    FLICKER: _Lengths(0.8, 3.0, 0.4),
    ADJACENT_TEARING: _Lengths(0.6, 2.0, 0.0),
}
_BUILDERS = {
    BLACK_SCREEN: wrong_frames.black_screen,
    FLASH: wrong_frames.flash,
    FLICKER: flicker,
    ADJACENT_TEARING: wrong_frames.tearing,
}


@dataclass(frozen=True, slots=True)
class EffectRequest:
    """What is left as None is drawn from the seed."""

    effect: str
    seed: int
    severity: float | None = None
    lasts_s: float | None = None
    room_s: float = math.inf  # until the stream ends, or the next glitch is due


@dataclass(frozen=True, slots=True, eq=False)
class Started:
    episode: Episode
    first: GlitchedFrame
    seed: int
    severity: float


def longest_s(effect: str, lasts_s: float | None) -> float:
    lengths = _LENGTHS[effect]
    return min(max(lasts_s or lengths.severe_s, lengths.min_s), lengths.max_s)


def start(
    request: EffectRequest, picture: Pixels, time_s: float, history: History
) -> Started | None:
    """`history` has been given this picture, and must be given each one that follows."""
    for seed in range(request.seed, request.seed + _SEEDS_TRIED):
        rng = np.random.default_rng([seed % 2**64, zlib.crc32(request.effect.encode())])
        rand = RandomSource(rng, request.severity)
        episode = _episode(request, rand, picture, time_s, history)
        if episode is None:
            return None
        if first := episode.show(picture, time_s):
            return Started(episode, first, seed, rand.severity)
    return None


def _episode(
    request: EffectRequest, rand: RandomSource, picture: Pixels, time_s: float, history: History
) -> Episode | None:
    effect, lengths = request.effect, _LENGTHS[request.effect]
    drawn_s = rand.scaled(lengths.mild_s, lengths.severe_s)
    min_s = lengths.min_s
    if effect == HITCH:
        min_s = max(min_s, _HITCH_FACTOR * history.longest_still_s)
    if min_s > request.room_s or history.previous is None:
        return None
    length_s = min(max(request.lasts_s or drawn_s, min_s), lengths.max_s, request.room_s)
    if effect in (FREEZE, HITCH):
        gap = effect == HITCH or rand.chance(0.3)
        return Stall(effect, picture, gap, time_s, length_s) if history.is_moving else None
    form, apply = _BUILDERS[effect](Canvas(picture, None, picture), rand, history)
    frames = rand.weighted({1: 2, 2: 1}) if effect == FLASH else math.inf
    kind = TEARING if effect == ADJACENT_TEARING else effect
    return Episode(kind, form, apply, time_s, length_s, frames)
