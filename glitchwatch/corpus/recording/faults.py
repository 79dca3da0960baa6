"""Collects renderer faults from a stepped game, each with its clean twin and a mask.

The game is held at a moment and draws it clean, then with several faults, then clean again.
"""

import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.channels import difference
from glitchwatch.core.frame import Pixels
from glitchwatch.corpus.duplicates import DuplicateFilter, is_blank
from glitchwatch.corpus.games.stepper import Stepper
from glitchwatch.corpus.manifest import (
    EVERY_FAULT,
    FAULT_KINDS,
    HELD_OUT_FAULTS,
    Fault,
    write_picture,
)

Mask: TypeAlias = NDArray[np.bool_]

VISIBLE = 24  # levels of 255
MIN_AREA = 0.01
MAX_AREA = 0.9  # beyond this, nothing of the scene is left; a change of colour may cover it all

TRAILS = "missing_clear"  # shows only while things move, so it is drawn on the way to a moment
# Whether trails will show cannot be told from one frame, so they cannot be labelled beforehand.
ONE_FRAME_FAULTS = tuple(name for name in FAULT_KINDS if name != TRAILS)
_TRAIL_FRAMES, _TRAIL_TICK_S = 3, 0.06
_TRAILS_EVERY = 3  # moments
_FAULTS_PER_MOMENT = 8
_STEADY = 0.08  # of the picture may move during a moment; if more does, moments get shorter
_BETWEEN_MOMENTS_S = 2.0
_GIVE_UP_AFTER = 5  # misses, with none kept


@dataclass(frozen=True, slots=True, eq=False)
class FaultyFrame:
    name: str
    pixels: Pixels
    stale: Pixels | None = None  # what was on the screen when clearing stopped


class CleanPair:
    """Two clean frames, which show how much the picture moves by itself."""

    def __init__(self, before: Pixels, after: Pixels) -> None:
        self.before, self.after = before, after
        motion = difference(before, after)
        self.moving = float((motion > VISIBLE).mean())
        self._allowance = cv2.dilate(motion, np.ones((5, 5), np.uint8)).astype(np.int16) + VISIBLE

    def mask(self, attempt: FaultyFrame) -> Mask | None:
        """Where the fault shows, or None if it is not worth keeping."""
        change = np.minimum(*(difference(attempt.pixels, c) for c in (self.before, self.after)))
        mask: Mask = change > self._allowance
        if attempt.stale is not None:
            # Old pixels that nothing has drawn over still look right.
            mask &= difference(attempt.pixels, attempt.stale) > VISIBLE
        kind = EVERY_FAULT[attempt.name]
        # A game that moves by the frame, not by the clock, leaves its motion in the mask.
        smallest = max(MIN_AREA, self.moving * (0.5 if self.moving < _STEADY else 2))
        if not smallest <= mask.mean() <= (1 if kind == "discoloration" else MAX_AREA):
            return None
        # A stand-in for a shadow or a light map can come out black, which is another kind.
        if kind in ("missing_texture", "texture_garbage", "anomaly") and _is_black(
            attempt.pixels, mask
        ):
            return None
        if attempt.name == "blown_exposure" and not clips_more(attempt.pixels, self.before):
            return None
        return None if is_blank(attempt.pixels) else mask


def clips_more(faulty: Pixels, clean: Pixels) -> bool:
    """A dark scene made brighter just looks well lit, until a tenth more of it clips."""
    after, before = ((p[::4, ::4].max(axis=2) >= 250).mean() for p in (faulty, clean))
    return bool(after - before >= 0.1)


def _is_black(pixels: Pixels, mask: Mask) -> bool:
    shown = pixels[::2, ::2][mask[::2, ::2]]
    return bool(np.count_nonzero(shown.max(axis=1) < VISIBLE) > 0.8 * len(shown))


class _FaultCounts:
    """Evens out the faults, and gives up on those that a scene cannot show."""

    def __init__(self, held_out: bool) -> None:
        self._held_out = held_out
        self.kept: Counter[str] = Counter()
        self.missed: Counter[str] = Counter()

    def is_given_up(self, name: str) -> bool:
        if self._held_out:
            return name not in HELD_OUT_FAULTS
        return not self.kept[name] and self.missed[name] >= _GIVE_UP_AFTER

    def least_collected(self, count: int, rng: random.Random) -> list[str]:
        if self._held_out:  # so few that each is drawn several times
            return rng.choices(list(HELD_OUT_FAULTS), k=count)
        names = [name for name in ONE_FRAME_FAULTS if not self.is_given_up(name)]
        names.sort(key=lambda name: self.kept[name] + 0.6 * self.missed[name] + rng.random())
        return names[:count]


def collect_faults(
    game: Stepper,
    moves: Sequence[str],
    stem: Path,
    count: int,
    limit_s: float,
    rng: random.Random,
    held_out: bool = False,
) -> Iterator[Fault]:
    """Save about `count` faults under names that start with `stem`, or what time allows."""
    deadline, counts, seen = time.monotonic() + limit_s, _FaultCounts(held_out), DuplicateFilter()
    batch, number = _FAULTS_PER_MOMENT, 0
    while counts.kept.total() < count and time.monotonic() < deadline:
        number += 1
        _advance(game, moves, rng)
        trails = number % _TRAILS_EVERY == 0 and not counts.is_given_up(TRAILS)
        attempts = [_draw_trails(game, moves, rng)] if trails else []
        before = game.step()
        if is_blank(before) or not seen.add(before):
            continue
        for name in counts.least_collected(batch, rng):
            attempts.append(FaultyFrame(name, game.step(name, rng.getrandbits(32))))
        pair = CleanPair(before, game.step())
        batch = min(batch * 2, _FAULTS_PER_MOMENT) if pair.moving < _STEADY else max(batch // 2, 1)
        yield from _keep(pair, attempts, counts, f"{stem}-{number:03}")


def _keep(
    pair: CleanPair, attempts: list[FaultyFrame], counts: _FaultCounts, stem: str
) -> Iterator[Fault]:
    clean, seen = None, DuplicateFilter()
    for number, attempt in enumerate(attempts):
        name, mask = attempt.name, pair.mask(attempt)
        repeated = name in HELD_OUT_FAULTS
        if mask is None or (repeated and not seen.add(attempt.pixels)):
            counts.missed[name] += 1
            continue
        counts.kept[name] += 1
        clean = clean or write_picture(Path(f"{stem}-clean.png"), pair.before)
        own_stem = f"{stem}-{name}-{number}" if repeated else f"{stem}-{name}"
        path = write_picture(Path(f"{own_stem}.png"), attempt.pixels)
        mask_path = write_picture(Path(f"{own_stem}-mask.png"), mask)
        yield Fault(path, clean, mask_path, name, EVERY_FAULT[name], round(float(mask.mean()), 4))


def _advance(game: Stepper, moves: Sequence[str], rng: random.Random) -> None:
    played_s = 0.0

    def wait(seconds: float) -> None:
        nonlocal played_s
        game.skip(seconds)
        played_s += seconds

    while played_s < _BETWEEN_MOMENTS_S:
        if moves:
            game.screen.act(rng.choice(moves), wait)
        wait(0.2)
    game.step()  # engines that cull by the last frame's results need one to settle


def _draw_trails(game: Stepper, moves: Sequence[str], rng: random.Random) -> FaultyFrame:
    stale, seed = game.screen.grab(), rng.getrandbits(32)

    def smear(_seconds: float = 0) -> None:
        for _ in range(_TRAIL_FRAMES):
            game.step(TRAILS, seed, _TRAIL_TICK_S)

    if moves:
        game.screen.act(rng.choice(moves), smear)
    smear()
    return FaultyFrame(TRAILS, game.step(TRAILS, seed), stale)
