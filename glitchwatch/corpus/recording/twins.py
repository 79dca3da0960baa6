"""Draws a few frames of play a second time with renderer faults, leaving the play itself clean.

A twin and the clean frames around it show a fault's onset and its recovery, with an exact mask.
"""

import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from glitchwatch.core.frame import Pixels
from glitchwatch.corpus.duplicates import is_blank
from glitchwatch.corpus.games.stepper import Stepper
from glitchwatch.corpus.recording.faults import ONE_FRAME_FAULTS, CleanPair, FaultyFrame, Mask

FRAMES = 8  # of each fault: enough for a flash, a flicker and the start of one that lasts

_EVERY_S = 1.5
_TRIED, _MAX_KEPT = 5, 2  # faults at one moment
# Some games move a millisecond with every frame, even while they are held.
_STEADY, _STEADY_SHARE_OF_TICK = 0.02, 0.6  # of the picture; of what moved in the last tick
_MAX_UNSTEADY = 5  # moments in a row; such a game moves by the frame, so twins would make it jump


@dataclass(slots=True, eq=False)
class Twin:
    name: str  # of the fault
    seed: int
    start_s: float
    pictures: list[tuple[Pixels, Mask]] = field(default_factory=list)


class TwinMaker:
    """For each tick, call `draw`, and then `show` with what it gave."""

    def __init__(
        self, game: Stepper, rng: random.Random, tick_s: float, keep: Callable[[Twin], None]
    ) -> None:
        self._game, self._rng, self._tick_s, self._keep = game, rng, tick_s, keep
        self._open: list[Twin] = []
        self._previous: Pixels = np.zeros((0, 0, 3), np.uint8)
        self._tries: Counter[str] = Counter()
        self._due_s, self._moving, self._unsteady = _EVERY_S, 0.0, 0

    @property
    def is_settled(self) -> bool:
        return not self._open

    def draw(self) -> Pixels:
        return self._game.step(seconds=self._tick_s)

    def show(self, picture: Pixels, time_s: float, may_start: bool) -> Pixels:
        if self._open:
            self._continue(picture)
        elif may_start and time_s >= self._due_s and self._unsteady < _MAX_UNSTEADY:
            self._due_s = time_s + _EVERY_S * self._rng.uniform(0.7, 1.3)
            if not is_blank(picture):
                self._start(picture, time_s)
        self._previous = picture
        return picture

    def _start(self, clean: Pixels, time_s: float) -> None:
        names = sorted(ONE_FRAME_FAULTS, key=lambda name: self._tries[name] + self._rng.random())
        tried = [Twin(name, self._rng.getrandbits(32), time_s) for name in names[:_TRIED]]
        self._open = self._draw(tried, clean)[:_MAX_KEPT]
        for twin in tried:  # so that faults which seldom show are tried more often
            self._tries[twin.name] += 2 if twin in self._open else 1

    def _continue(self, clean: Pixels) -> None:
        visible = self._draw(self._open, clean)
        continuing = [twin for twin in visible if len(twin.pictures) < FRAMES]
        for twin in self._open:
            if twin not in continuing:
                self._keep(twin)
        self._open = continuing

    def _draw(self, twins: list[Twin], clean: Pixels) -> list[Twin]:
        """Adds a picture to each twin whose fault can be seen, and returns those."""
        attempts = [FaultyFrame(twin.name, self._game.step(twin.name, twin.seed)) for twin in twins]
        held_still = twins[0].pictures and not self._moving
        pair = CleanPair(clean, clean if held_still else self._game.step())
        self._moving = pair.moving
        in_tick = CleanPair(self._previous, clean).moving if pair.moving > _STEADY else 1.0
        steady = pair.moving <= _STEADY_SHARE_OF_TICK * in_tick
        self._unsteady = 0 if steady else self._unsteady + 1
        visible = []
        for twin, attempt in zip(twins, attempts, strict=True):
            if steady and (mask := pair.mask(attempt)) is not None:
                twin.pictures.append((attempt.pixels, mask))
                visible.append(twin)
        return visible
