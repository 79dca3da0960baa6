"""What has changed, in numbers that stay alike wherever and however large it shows.

Issues store them. Changing what they hold, or the backbone, needs a new version of the signature.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from glitchwatch.detectors.baseline.cells import Cells
from glitchwatch.detectors.dinov2 import WIDTH

SIZE = WIDTH + 6  # bytes
# Two views of one changed asset are about 0.7 alike, and two assets of one game under 0.3.
SAME = 0.33

_SURELY_SAME = 0.6
_SAME_SHIFT, _SAME_SHIFT_SHARE = 6.0, 0.3  # units of Lab, and more for a large shift
_COLOUR_SHARE, _TINT_COLOUR_SHARE = 0.12, 0.5


@dataclass(frozen=True, slots=True, eq=False)
class Change:
    """A sum over patches. Its direction tells assets apart, and its shift what became of one."""

    direction: NDArray[np.float32]  # in which the features have gone, and the colour
    shift: NDArray[np.float32]  # of the colour, in Lab
    weight: float = 1.0

    @classmethod
    def of(cls, new: Cells, old: Cells, is_tint: bool) -> Self:
        share = _TINT_COLOUR_SHARE if is_tint else _COLOUR_SHARE
        features = unit(new.features.mean(axis=0) - old.features.mean(axis=0))
        colour = unit(new.shift_from(old).mean(axis=0))
        direction = np.concatenate([features * (1 - share) ** 0.5, colour * share**0.5])
        return cls(direction.astype(np.float32), (new.colours - old.colours).mean(axis=0))

    def plus(self, other: "Change", times: float = 1.0) -> "Change":
        direction, shift = (
            self.direction + times * other.direction,
            self.shift + times * other.shift,
        )
        return Change(direction, shift, self.weight + times * other.weight)

    def likeness(self, other: "Change") -> float:
        return float(unit(self.direction) @ unit(other.direction))

    def packed(self) -> NDArray[np.uint8]:
        """The direction's roots are kept, since a few numbers are far larger than the rest."""
        direction = unit(self.direction)
        roots = np.sign(direction) * np.sqrt(np.abs(direction)) * 127
        numbers = np.concatenate([roots, np.clip(self.shift / self.weight, -127, 127)])
        return np.asarray(np.round(numbers + 128), np.uint8)


NO_CHANGE = Change(np.zeros(WIDTH + 3, np.float32), np.zeros(3, np.float32), 0.0)


def directions(packed: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The product of two is their likeness."""
    roots = packed[..., :-3].astype(np.float32) - 128
    return unit(roots * np.abs(roots))


def surely_same(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> bool:
    """Alike enough to be silenced. The same floor with yet another texture is not."""
    shifts = np.stack([one[-3:], other[-3:]]) - 128.0
    room = _SAME_SHIFT + _SAME_SHIFT_SHARE * np.linalg.norm(shifts, axis=1).min()
    is_as_far = np.linalg.norm(shifts[0] - shifts[1]) <= room
    return bool(is_as_far and directions(one) @ directions(other) >= _SURELY_SAME)


def unit(rows: Any) -> NDArray[np.float32]:
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return np.asarray(rows / np.maximum(lengths, 1e-6), np.float32)
