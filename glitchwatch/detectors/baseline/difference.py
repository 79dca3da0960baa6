"""Finds the patches in which a frame is unlike its view, and weighs each against other views.

A patch gives a direction among the features: from what was there to what is there now. A thing
that has only moved, or come late, scores as high along it somewhere in the other run. A thing that
is new or missing scores high in its own run's other views, and nowhere in the other run.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import NS_PER_S
from glitchwatch.detectors.baseline.cells import GRID, Cells
from glitchwatch.detectors.baseline.change import Change, unit

MIN_CELLS = 3  # 0.9% of the picture
NEAR_NS = 3 * NS_PER_S + NS_PER_S // 4

_RECENT_NS = 8 * NS_PER_S
_NOVEL = 0.33  # the distance from which a cell belongs to a patch
_SAME_WAY = 0.4  # cosine
_TOP_CELLS = 6
_COLOUR = np.array([0.005, 0.01, 0.01], np.float32)  # a unit of Lab, beside the features
_OWN = 0.1  # by so much the pictures that gave a direction score higher along it than others do
_SAME_SURFACE, _TINTED, _MIN_TINTED_CELLS = 0.25, 4.0, 7  # a distance; units of Lab
_TINT_SAMPLES, _ALSO_SAME = 30, 0.1  # cells; a distance
_CHANCE = 1.3  # the nearest colour among many pictures is nearer by chance
_TINT = 0.025  # the strength of a unit of Lab


@dataclass(frozen=True, slots=True, eq=False)
class Comparison:
    """A frame and its views, cell by cell."""

    time_ns: int
    view: int  # the first's number
    usable: NDArray[np.bool_]
    new: Cells
    old: Cells
    others: list[tuple[Cells, NDArray[np.bool_]]]  # of other good runs, and which are usable

    @property
    def views(self) -> list[tuple[Cells, NDArray[np.bool_]]]:
        return [(self.old, self.usable), *self.others]


@dataclass(frozen=True, slots=True, eq=False)
class Patch:
    cells: NDArray[np.intp]
    is_tint: bool  # the same things are there, in another colour or light
    change: Change
    extent: NDArray[np.intp]  # those cells, and all others that have changed in the same way


def patches_of(seen: Comparison, unlike: NDArray[np.bool_]) -> list[Patch]:
    """`unlike` are the cells whose pixels differ."""
    new, old = seen.new[unlike], seen.old[unlike]
    novel, tinted = np.zeros_like(unlike), np.zeros_like(unlike)
    novelty = np.maximum(new.novelty(seen.old[seen.usable]), old.novelty(seen.new[seen.usable]))
    novel[unlike] = novelty >= _NOVEL
    is_same = 1 - (new.features * old.features).sum(axis=1) <= _SAME_SURFACE
    tinted[unlike] = is_same & (np.linalg.norm(new.shift_from(old), axis=1) >= _TINTED)
    return [
        _patch(seen, unlike, cells, is_tint)
        for mask, least, is_tint in ((novel, MIN_CELLS, False), (tinted, _MIN_TINTED_CELLS, True))
        for cells in _connected(mask, least)
    ]


def _patch(
    seen: Comparison, unlike: NDArray[np.bool_], cells: NDArray[np.intp], is_tint: bool
) -> Patch:
    moves = unit(seen.new.features - seen.old.features)
    alike = np.flatnonzero(unlike & (moves @ unit(moves[cells].mean(axis=0)) >= _SAME_WAY))
    change = Change.of(seen.new[cells], seen.old[cells], is_tint)
    return Patch(cells, is_tint, change, np.union1d(cells, alike))


def strength_of(patch: Patch, own: Comparison, memory: Sequence[Comparison]) -> float:
    """`memory` holds the comparisons before and after the patch's own, and that one."""
    new, old = own.new[patch.cells], own.old[patch.cells]
    if patch.is_tint:
        return _TINT * _tint(patch, own, memory)
    probe = _Probe(new, old)
    offsets_ns = np.array([each.time_ns - own.time_ns for each in memory])
    added = _gap(
        offsets_ns,
        [probe.now(each.new, each.usable) - _OWN * (each is own) for each in memory],
        [max(probe.now(*view) for view in each.views) for each in memory],
    )

    def in_every_good_run(seen: Comparison) -> float:
        """What one of them lacks, a new run may lack too."""
        first = probe.then(seen.old, seen.usable) - _OWN * (seen.view == own.view)
        return min([first, *(probe.then(*view) for view in seen.others)])

    missing = _gap(
        offsets_ns,
        [in_every_good_run(each) for each in memory],
        [probe.then(each.new, each.usable) for each in memory],
    )
    return max(added, missing)


def _gap(offsets_ns: Any, own_run: Sequence[float], other_run: Sequence[float]) -> float:
    """Both view by view and at their best, since the other run may hold things that are similar."""
    own, other = np.array(own_run), np.array(other_run)
    by_view = (own - other)[(offsets_ns > -_RECENT_NS) & (offsets_ns <= NEAR_NS)].mean()
    return float(by_view + own[np.abs(offsets_ns) <= NEAR_NS].max() - other.max()) / 2


def _tint(patch: Patch, own: Comparison, memory: Sequence[Comparison]) -> float:
    """In units of Lab. A light that pulses, or a road with darker stretches, has little."""
    new = own.new[patch.cells]
    shifts = (new.shift_from(view[patch.cells]).mean(axis=0) for view, _ in own.views)
    shift = min(float(np.linalg.norm(each)) for each in shifts)
    some = patch.cells[:: len(patch.cells) // _TINT_SAMPLES + 1]
    new, old = own.new[some], own.old[some]
    within = 1 - (new.features * old.features).sum(axis=1) + _ALSO_SAME
    added = _least_shift(new, within, [view[used] for each in memory for view, used in each.views])
    missing = _least_shift(old, within, [each.new[each.usable] for each in memory])
    return min(float(shift), _CHANCE * max(added, missing))


def _least_shift(cells: Cells, within: Any, pictures: Sequence[Cells]) -> float:
    """How near the pictures come to the cells' colours, where they show the same surface."""
    least = np.full(len(cells), np.inf)
    for picture in pictures:
        distances = 1 - cells.features @ picture.features.T
        shifts = np.linalg.norm(cells.shift_from(picture[distances.argmin(axis=1)]), axis=1)
        least = np.where(distances.min(axis=1) <= within, np.minimum(least, shifts), least)
    return float(np.median(least))


class _Probe:
    def __init__(self, new: Cells, old: Cells) -> None:
        features = new.features.mean(axis=0) - old.features.mean(axis=0)
        colours = (new.colours.mean(axis=0) - old.colours.mean(axis=0)) * _COLOUR
        length = max(float(np.sqrt(features @ features + colours @ colours)), 1e-6)
        self._features, self._colours = features / length, colours * _COLOUR / length
        self._count = min(len(new), _TOP_CELLS)

    def now(self, cells: Cells, usable: NDArray[np.bool_]) -> float:
        """How much the picture's likeliest cells are like what is there now."""
        return float(np.sort(self._along(cells)[usable])[-self._count :].mean())

    def then(self, cells: Cells, usable: NDArray[np.bool_]) -> float:
        """The same for what was there."""
        return -float(np.sort(self._along(cells)[usable])[: self._count].mean())

    def _along(self, cells: Cells) -> Any:
        return cells.features @ self._features + cells.colours @ self._colours


def _connected(mask: NDArray[np.bool_], min_cells: int) -> Iterator[NDArray[np.intp]]:
    count, labels = cv2.connectedComponents(mask.reshape(GRID[::-1]).astype(np.uint8))
    patches = (np.flatnonzero(labels == label) for label in range(1, count))
    return (cells for cells in patches if len(cells) >= min_cells)
