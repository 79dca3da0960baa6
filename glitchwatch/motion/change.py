"""How each new picture of a stream differs from the one before."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from glitchwatch.core.channels import difference
from glitchwatch.core.frame import NS_PER_S, Moment, Pixels
from glitchwatch.motion.flow import Comparison, Motion
from glitchwatch.motion.view import (
    GRID,
    Cells,
    View,
    share,
    share_over,
    spread,
)

SUDDEN = 0.3  # from this much on, a cell has changed at once

_NOISE = 10  # levels of 255; a keyframe of a compressed still picture stays below it
_MIN_MOVED = 0.0005
# An encoder goes on refining a picture that repeats, faintly and in few places.
_FAINT, _SPARSE = 40, 0.25  # levels of 255; of what the picture's arrival moved
_FAINT_STEPS, _STEPS_KEPT = 2.0, 0.8  # more in a row are the game's; from one frame to the next
_SMALL_MOTION, _MIN_SMALL_MOTION = 24, 0.00005  # levels of 255, in two of the sampled pixels
_ACTIVITY_FADES_S = 0.2
_ACTIVITY_STEP = 0.25  # so that a glitch's arrival does not hide its departure a frame later
_ACTIVITY_DISCOUNT = 1.5
_FADE_AREA, _FADING = 0.1, 0.85  # of the picture; of the change in brightness
_BINS = 8  # of each channel, in the palette
_MIN_KNOWN_COLOUR = 0.001  # of the picture


@dataclass(frozen=True, slots=True, eq=False)
class Change:
    view: View
    previous: View  # as it first appeared
    moment: Moment
    last: Moment  # the last frame that showed `previous`
    watched: bool  # nothing can have been on show in between
    small_motions: int  # how often some small thing moved in between
    moved: float  # the share of the picture that differs
    amount: float  # the mean difference, in levels of 255
    comparison: Comparison
    sudden_area: float  # the share of the cells that changed at once
    fading: bool  # nearly all of it got brighter, or darker
    new_colour: float  # the share of the picture in colours far from any before

    @property
    def repeated(self) -> bool:
        """Whether `previous` came in more than one frame."""
        return self.last.sequence != self.previous.frame.sequence

    @property
    def interval_ns(self) -> int:
        return self.view.frame.time_ns - self.previous.frame.time_ns


@dataclass(frozen=True, slots=True, eq=False)
class Stillness:
    """Time has passed, and the picture is the same."""

    view: View
    since_ns: int
    now: Moment
    small_motions: int  # how often some small thing has moved since
    stalled_ns: int  # for how long an engine has drawn nothing at all; 0 for other sources
    was_lit: bool  # the stream has shown something other than black


class Changes:
    """A game that draws slower than it is captured repeats pictures; those are no change."""

    def __init__(self, first: View, motion: Motion) -> None:
        self.shown = first
        self.small_motions = 0  # since then
        self._motion = motion
        self._last, self._last_view = Moment.of(first.frame), first
        self._moved, self._faint_steps = 1.0, 0.0
        self._activity: Any = np.zeros(GRID[::-1], np.float32)
        self._palette = _palette(first.colour)

    def to(self, view: View, watched: bool) -> Change | None:
        last, self._last = self._last, Moment.of(view.frame)
        last_view, self._last_view = self._last_view, view
        apart = difference(view.colour, self.shown.colour)
        moved = share_over(apart, _NOISE)
        is_faint = moved < _SPARSE * self._moved and int(apart.max()) <= _FAINT
        if self._is_refinement(view, last_view, is_faint) or moved < _MIN_MOVED:
            moved_a_little = share_over(cv2.absdiff(view.fine, last_view.fine), _SMALL_MOTION)
            self.small_motions += (
                moved_a_little >= _MIN_SMALL_MOTION and last_view is not self.shown
            )
            return None
        previous, self.shown, self._moved = self.shown, view, moved
        small_motions, self.small_motions = self.small_motions, 0
        comparison = self._motion.compare(previous, view, apart)
        interval_s = (view.frame.time_ns - previous.frame.time_ns) / NS_PER_S
        if interval_s > 2 * _ACTIVITY_FADES_S:
            self._activity *= _ACTIVITY_FADES_S / interval_s
        sudden = self._sudden(comparison.cells)
        return Change(
            view=view,
            previous=previous,
            moment=self._last,
            last=last,
            watched=watched,
            small_motions=small_motions,
            moved=moved,
            amount=cv2.mean(apart)[0],
            comparison=comparison,
            sudden_area=share(sudden > SUDDEN),
            fading=moved >= _FADE_AREA and _goes_one_way(view.grey, previous.grey),
            new_colour=self._new_colour(view),
        )

    def _is_refinement(self, view: View, last: View, is_faint: bool) -> bool:
        """Faint flicker differs from it in going on from frame to frame."""
        if not is_faint:
            self._faint_steps = 0.0
            return False
        has_stepped = share_over(difference(view.colour, last.colour), _NOISE) >= _MIN_MOVED
        self._faint_steps = self._faint_steps * _STEPS_KEPT + has_stepped
        return self._faint_steps < _FAINT_STEPS

    def _sudden(self, unexplained: Cells) -> Cells:
        sudden = unexplained - _ACTIVITY_DISCOUNT * cv2.blur(self._activity, (3, 3))
        self._activity += _ACTIVITY_STEP * (unexplained - self._activity)
        return np.asarray(np.maximum(sudden, 0), np.float32)

    def _new_colour(self, view: View) -> float:
        before, self._palette = self._palette, _palette(view.colour)
        return unknown_share(self._palette, before)


def _goes_one_way(now: Pixels, before: Pixels) -> bool:
    net = abs(cv2.sumElems(now)[0] - cv2.sumElems(before)[0])
    return net > _FADING * cv2.norm(now, before, cv2.NORM_L1)


def shares_colours(one: View, other: View, most_new: float) -> bool:
    """Whether they could be one scene, however far the camera has turned."""
    first, second = _palette(one.colour), _palette(other.colour)
    return max(unknown_share(first, second), unknown_share(second, first)) <= most_new


def unknown_share(palette: Any, before: Any) -> float:
    known = spread((before > _MIN_KNOWN_COLOUR).astype(np.uint8))  # along two axes of three
    near = known.copy()
    near[..., 1:] |= known[..., :-1]
    near[..., :-1] |= known[..., 1:]
    return float(palette[near == 0].sum())


def _palette(picture: Pixels) -> Any:
    counts = cv2.calcHist([picture], [0, 1, 2], None, [_BINS] * 3, [0, 256] * 3)
    return np.asarray(counts) / (picture.size // 3)
