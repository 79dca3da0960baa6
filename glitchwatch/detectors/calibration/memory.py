"""A memory of how a game looks: typical and rare cells of its picture, to compare others with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels

Floats: TypeAlias = NDArray[np.float32]
Look: TypeAlias = NDArray[np.float16]
"""A row for each cell of GRID: its middle features, its deep ones, and its colour and texture."""

# Stored memories depend on what `look_of` and `_distances` compute, so those never change.
GRID = 12, 20
_PICTURE = 320, 180
_MIDDLE_CHANNELS, _DEEP_CHANNELS, _COLOUR_CHANNELS = 128, 256, 5
_NEAR = 0.1  # distances below this say nothing more
FAMILIAR = float(np.log(_NEAR))  # the least novelty

# Chosen on the train and validation games.
_MIDDLE_AXES, _MIDDLE_WHITENING = 32, 0.4
_DEEP_AXES = 48
_COLOUR_UNIT = 25
_BANK_CELLS = 2048
_CANDIDATES = 16_000  # cells that the axes and the bank are drawn from
_LEAST_VARIANCE = 100.0  # so that in footage of one flat colour, noise is not blown up
_ROUNDS = 12


def look_of(picture: Pixels, features: tuple[NDArray[Any], NDArray[Any]]) -> Look:
    middle, deep = (each.transpose(1, 2, 0) for each in features)
    parts = _halved(middle), deep, _halved(_colour_cells(picture))
    return np.concatenate(parts, axis=2).reshape(GRID[0] * GRID[1], -1).astype(np.float16)


def _halved(cells: NDArray[Any]) -> NDArray[Any]:
    pairs = np.add(cells[:, ::2], cells[:, 1::2], dtype=np.float32)
    even = np.concatenate([pairs, pairs[-1:]])  # 23 rows
    return np.asarray((even[::2] + even[1::2]) / 4)


def _colour_cells(picture: Pixels) -> NDArray[Any]:
    """The backbone was trained to overlook tint and exposure, which many faults change."""
    sampled = cv2.resize(picture, (_PICTURE[0] * 2, _PICTURE[1] * 2))
    small = cv2.resize(sampled, _PICTURE, interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(small, cv2.COLOR_RGB2LAB)
    padded = cv2.copyMakeBorder(lab, 0, 5, 0, 1, cv2.BORDER_REPLICATE)
    lab = padded[:-1, :-1]
    steps = cv2.add(cv2.absdiff(lab, padded[1:, :-1]), cv2.absdiff(lab, padded[:-1, 1:]))
    colour, texture = (
        cv2.resize(each.astype(np.float32), (40, 23), interpolation=cv2.INTER_AREA)
        for each in (lab, steps)
    )
    roughness = np.log(texture[..., 0] + 0.3), np.log(texture[..., 1:].sum(2) + 1)
    return np.dstack([colour[..., 0] / 2, colour[..., 1:], *(8 * each for each in roughness)])


@dataclass(frozen=True, slots=True, eq=False)
class Memory:
    mean: Floats
    axes: Floats  # from a look's row to the space in which distances count
    bank: Floats  # the cells remembered, in that space

    def novelty(self, look: Look) -> Floats:
        """For each cell of GRID, the logarithm of its distance from the nearest remembered."""
        distances = _distances((look - self.mean) @ self.axes, self.bank)
        return np.asarray(np.log(distances + np.float32(_NEAR)).reshape(GRID))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {"mean": self.mean, "axes": self.axes, "bank": self.bank.astype(np.float16)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Raises KeyError or ValueError on arrays that are not a memory's."""
        mean, axes, bank = (arrays[name].astype(np.float32) for name in ("mean", "axes", "bank"))
        channels = _MIDDLE_CHANNELS + _DEEP_CHANNELS + _COLOUR_CHANNELS
        if (mean.shape, bank.ndim, axes.shape) != ((channels,), 2, (channels, *bank.shape[1:])):
            raise ValueError("the shapes do not fit")
        if not all(each.size and np.isfinite(each).all() for each in (mean, axes, bank)):
            raise ValueError("an array is empty or not finite")
        return cls(mean, axes, bank)


def remember(folds: Sequence[Sequence[Look]]) -> tuple[Memory, list[Floats]]:
    """The memory of two or more folds, and each look's novelty to the folds that it is not in."""
    rng = np.random.default_rng(0)
    drawn = [_draw(fold, _CANDIDATES // len(folds), rng) for fold in folds]
    together = np.concatenate(drawn)
    mean = together.mean(0)
    axes = _axes(together - mean)
    banks = [_coreset((cells - mean) @ axes, _BANK_CELLS // len(folds), rng) for cells in drawn]
    held_out: list[Floats] = []
    for number, fold in enumerate(folds):
        others = Memory(mean, axes, np.concatenate(banks[:number] + banks[number + 1 :]))
        held_out += map(others.novelty, fold)
    return Memory(mean, axes, np.concatenate(banks)), held_out


def _draw(looks: Sequence[Look], most: int, rng: np.random.Generator) -> Floats:
    each = -(-most // len(looks))
    cells = np.concatenate([look[rng.permutation(len(look))[:each]] for look in looks])
    return rng.permutation(cells).astype(np.float32)


def _axes(centred: Floats) -> Floats:
    """Each scale's main directions in this game, weighted so that the two scales count alike."""
    middle, deep, _ = np.split(centred, [_MIDDLE_CHANNELS, -_COLOUR_CHANNELS], axis=1)
    blocks = [
        _principal(middle, 3 * _MIDDLE_AXES, _MIDDLE_WHITENING)[:, :_MIDDLE_AXES],
        _principal(deep, _DEEP_AXES, 0),
        np.eye(_COLOUR_CHANNELS) / _COLOUR_UNIT,
    ]
    axes = np.zeros(np.sum([block.shape for block in blocks], axis=0), np.float32)
    row = column = 0
    for block in blocks:
        axes[row : row + len(block), column : column + block.shape[1]] = block
        row, column = row + len(block), column + block.shape[1]
    return axes


def _principal(centred: Floats, count: int, whitening: float) -> NDArray[Any]:
    """Scaled so that the variances along them sum to 1."""
    variances, directions = np.linalg.eigh(centred.T @ centred / len(centred))
    variances = (variances + 0.01 * max(variances.mean(), _LEAST_VARIANCE))[::-1][:count]
    total = np.sum(variances ** (1 - 2 * whitening))
    return np.asarray(directions[:, ::-1][:, :count] / variances**whitening / np.sqrt(total))


def _coreset(cells: Floats, size: int, rng: np.random.Generator) -> Floats:
    """A quarter at random, and the rest from those that the bank so far serves worst."""
    if len(cells) <= size:
        return cells
    chosen = [cells[: size // 4]]
    distances = _distances(cells, chosen[0])
    for _ in range(_ROUNDS):
        worst = np.argsort(-(distances**2) * rng.random(len(cells)))[: size * 3 // 4 // _ROUNDS]
        chosen.append(cells[worst])
        distances = np.minimum(distances, _distances(cells, chosen[-1]))
    return np.concatenate(chosen)


def _distances(cells: Floats, bank: Floats) -> Floats:
    products = cells @ bank.T
    products -= np.square(bank).sum(1) / 2
    return np.asarray(np.sqrt(np.maximum(np.square(cells).sum(1) - 2 * products.max(1), 0)))
