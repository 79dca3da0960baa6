"""Finds where a picture is made of two moments, one above the other."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Self

import cv2
import numpy as np

from glitchwatch.core.frame import Frame, Pixels
from glitchwatch.motion.view import share, share_over

LEAST_ROWS = 32

_COLUMNS = 128
_MAX_ROWS = 600  # rows that lie further apart differ by themselves, which hides a seam
_MARGIN = 6  # rows
_MOVED, _MIN_MOVED = 15, 0.14  # levels of 255, in this share of the row below a seam
_AS_DETAILED = 0.5  # above a seam as below it

_BAND = np.ones((4, 1), np.uint8)
_MIN_LEAP = 3.0  # levels of 255, averaged along the rows below
_STALLED, _WAS_MOVING = 0.1, 0.4  # of that
_ALL_ABOVE = 0.8  # of the rows
_KEPT_PACE, _NEARLY = 0.45, 0.7  # of what the frame before had
_NEW_STEP = 1.5  # times the step that was at that row

_TWO_EACH_WAY = np.array([[1], [1], [0], [1], [1]], np.uint8)
_TRIED = 3  # rows with a new step
_MIN_STEP = 2.0  # levels of 255 beyond the next rows' steps, averaged along the seam
_STANDS_OUT = 0.25  # of the step
_LEFT = 0.1  # of a seam, once it is mended
_BOTH_WAYS = 0.08  # of the step; an edge in the scene is lighter on the same side throughout
_LIKE_MOTION = 0.7  # correlation of the step with the change below it; chance gives 0.5
_GOES_ON = 0.6  # of that change, a few rows further down
_SAME_EDGE = 0.6  # correlation
_REACH = 12  # an edge in the scene may have moved by the height over this


class Sign(Enum):
    STALLED = auto()  # all above was moving, and now repeats the frame before
    MENDED = auto()  # the rows just above repeat it, or go on smoothly into it
    STEP = auto()  # neither, as when the seam has moved up the screen


@dataclass(frozen=True, slots=True)
class Seam:
    place: float  # from the top, as a share of the height
    sign: Sign
    severs: bool = False  # it stalled in mid-motion, and cuts across what was continuous


@dataclass(frozen=True, slots=True, eq=False)
class Rows:
    """A few columns of a picture, at nearly its full height."""

    frame: Frame
    levels: Any
    steps: Any  # the mean difference from each row to the next
    changes: Any  # and of each row from the picture before; 0 if there is none
    steady: Any  # the less of that and the change before it

    @classmethod
    def of(cls, frame: Frame, before: Self | None, hidden: Pixels | None) -> Self:
        """`hidden` is a mask of any size, of what is to be left out."""
        width, height = frame.size
        levels = frame.columns(min(_COLUMNS, width), row_step=-(-height // _MAX_ROWS))
        if hidden is not None:
            levels[cv2.resize(hidden, levels.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0] = 0
        changes = _apart(levels, before.levels if before else levels)
        steady = np.minimum(changes, before.changes) if before else changes
        return cls(frame, levels, _apart(levels[:-1], levels[1:]), changes, steady)


def stalled_seam(now: Rows, before: Rows) -> Seam | None:
    """The surest sign, and the one that a coarse texture does not hide."""
    above = _over_band(cv2.dilate, now.changes, upwards=True)[:-1]
    below = _over_band(cv2.erode, now.changes, upwards=False)[1:]
    was = _over_band(cv2.erode, before.changes, upwards=True)[:-1]
    leaps = _inside(below * (above <= _STALLED * below) * (was >= _WAS_MOVING * below))
    row = int(leaps.argmax())
    further = now.changes[row + 1 :][: len(leaps) // _REACH]  # than a line of text is tall
    if np.median(further) < _WAS_MOVING * leaps[row]:
        return None
    if leaps[row] < _MIN_LEAP or not _can_tell(now, before, row):
        return None
    # A distant layer of a scrolling scene also stands still, but moves only now and then.
    steady = before.steady[row + 1 - len(_BAND) : row + 1].min() >= _WAS_MOVING * leaps[row]
    whole = share(now.changes[:row] <= _STALLED * leaps[row]) >= _ALL_ABOVE
    pace, last_pace = (each.changes[row + 1 :].mean() for each in (now, before))
    step, last_step = now.steps[row], before.steps[row]
    alike = min(pace, last_pace) >= _KEPT_PACE * max(pace, last_pace)
    severs = bool(steady and whole and alike and step >= _NEW_STEP * last_step)
    # Otherwise a panel slides on by itself, or a ledge has moved down from under a blank sky.
    carried_on = pace >= _NEARLY * last_pace and step >= _NEARLY * last_step
    stalled = severs or (steady and whole and carried_on)
    return Seam(row / len(leaps), Sign.STALLED if stalled else Sign.MENDED, severs)


def moves_again(seam: Seam, now: Rows, earlier: Rows) -> bool:
    """Whether the rows above a seam move on as they did in the frame before they stalled."""
    above = slice(round(seam.place * len(now.steps)))
    return bool(now.changes[above].mean() >= _KEPT_PACE * earlier.changes[above].mean())


def stepped_seam(now: Rows, before: Rows) -> Seam | None:
    # Two rows each way, since a game drawn at half size has a step at every other row.
    usual = cv2.dilate(now.steps[:, None], _TWO_EACH_WAY).ravel()
    least = np.maximum(_MIN_STEP, _STANDS_OUT * now.steps)
    sharp = _inside((now.steps - usual) * (now.steps - usual >= least))
    across = _apart(now.levels[:-1], before.levels[1:])
    mended = sharp * (across <= usual + _LEFT * sharp)
    second, best = np.argpartition(mended, (-2, -1))[-2:]
    if mended[best] - mended[second] >= _MIN_STEP and _is_motion(now, before, best):
        return Seam(best / len(sharp), Sign.MENDED)
    new = np.minimum(sharp, now.steps - before.steps)
    for row in np.argsort(-new)[:_TRIED]:
        if new[row] >= least[row] and _is_motion(now, before, row):
            return Seam(row / len(new), Sign.STEP)
    return None


def _can_tell(now: Rows, before: Rows, row: int) -> bool:
    """Enough has moved below the row, and it is no blank ground that scrolling text has left."""
    moved = cv2.absdiff(now.levels[row + 1], before.levels[row + 1])
    above, below = (abs(np.diff(each.astype(np.int16))).sum() for each in now.levels[row : row + 2])
    return share_over(moved, _MOVED) >= _MIN_MOVED and bool(above >= _AS_DETAILED * below)


def _is_motion(now: Rows, before: Rows, row: int) -> bool:
    """Whether the step below this row comes of time passing, and is no edge in the scene."""
    if not _can_tell(now, before, row):
        return False
    below = now.levels[row + 1].astype(np.float32)
    step, moved = below - now.levels[row], below - before.levels[row + 1]
    if abs(step.sum()) > (1 - 2 * _BOTH_WAYS) * abs(step).sum():
        return False
    size = np.linalg.norm(step)
    if moved @ step <= _LIKE_MOTION * np.linalg.norm(moved) * size:
        return False
    changes = now.changes[row + 1 : row + 1 + _MARGIN]
    if changes[-3:].mean() < _GOES_ON * changes[0]:  # a thin thing has moved, and no more
        return False
    reach = len(now.levels) // _REACH
    edges = np.diff(before.levels[max(0, row - reach) : row + reach].astype(np.float32), axis=0)
    return bool((edges @ step <= _SAME_EDGE * np.linalg.norm(edges, axis=1) * size).all())


def _over_band(pick: Any, values: Any, upwards: bool) -> Any:
    """The extreme of each row and the few next to it on one side."""
    return pick(values[:, None], _BAND, anchor=(0, (len(_BAND) - 1) * upwards)).ravel()


def _inside(values: Any) -> Any:
    values[:_MARGIN] = values[-_MARGIN:] = 0
    return values


def _apart(one: Any, other: Any) -> Any:
    sums = cv2.reduce(cv2.absdiff(one, other), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)
    return sums.ravel().astype(np.float32) / one.shape[1]
