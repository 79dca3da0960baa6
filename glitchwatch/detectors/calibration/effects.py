"""Gathers the effects in a calibration's footage, and keeps them in its memory file."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S
from glitchwatch.motion.view import THUMBNAIL
from glitchwatch.profiles.effect import Effect

MOST_EFFECTS = 100  # each is 65 kB

_KINDS, _LENGTHS, _PICTURES, _PLACES = (f"effect_{n}" for n in ("kind", "s", "pictures", "where"))


@dataclass(frozen=True, slots=True)
class Occurrence:
    source: str
    time_s: float
    effect: Effect


class EffectLog:
    """For one thread at a time."""

    def __init__(self) -> None:
        self.is_full = False
        self._found: dict[tuple[str, Hashable], Occurrence] = {}

    @property
    def occurrences(self) -> list[Occurrence]:
        return list(self._found.values())

    def note(self, source: str, findings: Iterable[Finding]) -> None:
        for finding in findings:
            key, effect = (source, finding.key), Effect.of(finding)
            others = (each.effect for known, each in self._found.items() if known != key)
            if any(other.excuses(effect) for other in others):
                self._found.pop(key, None)
            elif key in self._found or len(self._found) < MOST_EFFECTS:
                self._found[key] = Occurrence(source, finding.start.time_ns / NS_PER_S, effect)
            else:
                self.is_full = True


def to_arrays(effects: Sequence[Effect]) -> dict[str, NDArray[Any]]:
    return {
        _KINDS: np.array([effect.kind for effect in effects], str),
        _LENGTHS: np.array([effect.length_s for effect in effects], float),
        _PICTURES: np.array([(effect.during, effect.before) for effect in effects], np.uint8),
        _PLACES: np.array([effect.where for effect in effects], bool),
    }


def from_arrays(arrays: Mapping[str, NDArray[Any]]) -> tuple[Effect, ...]:
    """Raises KeyError, TypeError or ValueError if they are damaged."""
    columns = (arrays.get(name, ()) for name in (_KINDS, _LENGTHS, _PICTURES, _PLACES))
    return tuple(_checked(*row) for row in zip(*columns, strict=True))


def _checked(kind: Any, length_s: Any, pictures: Any, where: Any) -> Effect:
    grid = THUMBNAIL[::-1]
    layout = pictures.shape, pictures.dtype, where.shape, where.dtype
    if layout != ((2, *grid, 3), np.uint8, grid, bool) or not (where.any() and length_s >= 0):
        raise ValueError("not an effect")
    return Effect(str(kind), float(length_s), pictures[0], pictures[1], where)
