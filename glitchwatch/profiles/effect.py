"""What an every-frame detector saw in clean play, which the game must therefore mean to do."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.box import box_of
from glitchwatch.core.channels import difference
from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame, Pixels
from glitchwatch.core.kinds import BLACK_SCREEN, FLICKER, FREEZE, HITCH, TEARING
from glitchwatch.motion.flow import Motion
from glitchwatch.motion.view import FINE, THUMBNAIL, Mask, View, largest_patch, share
from glitchwatch.profiles.palette import coarse_colours, in_common

_SAME_LENGTH, _JITTER_S = 0.15, 0.04  # a game times its effects, give or take a frame
_SAME_COLOURS = 0.6  # of the pixels
_SAME_SIZE = 3.0  # times
_SAME_PLACE = 0.5
_NOISE, _DRAWN_OVER = 10, 48  # levels of 255
_LEAST_CAPTION = 0.001  # of the picture, in one piece; what agrees by chance is scattered
_SAME_SCENE = 0.98  # of the pixels
_LONGEST_REST_S = 20.0  # a game can also hang on a picture on which it often rests


@dataclass(frozen=True, eq=False)
class Effect:
    kind: str
    length_s: float
    during: Pixels  # thumbnails
    before: Pixels
    where: Mask

    @classmethod
    def of(cls, finding: Finding) -> Self:
        during = finding.worst.thumbnail(*THUMBNAIL)
        before = finding.before.thumbnail(*THUMBNAIL) if finding.before else during
        heat = finding.heat
        cells: Any = np.ones((1, 1), np.float32) if heat is None else heat
        where = cv2.resize(cells, THUMBNAIL, interpolation=cv2.INTER_NEAREST) > 0
        length_s = (finding.end.time_ns - finding.start.time_ns) / NS_PER_S
        return cls(finding.kind, length_s, during, before, where)

    def excuses(self, new: Self, ongoing: bool = False) -> bool:
        """One that goes on is excused only for as long as it could still prove to be this."""
        if new.kind != self.kind:
            return False
        if self.kind in (BLACK_SCREEN, HITCH):
            over_s, slack_s = new.length_s - self.length_s, _SAME_LENGTH * self.length_s + _JITTER_S
            return (over_s if ongoing else abs(over_s)) <= slack_s
        if self.kind == FREEZE:
            return self._is_same_stop(new)
        in_place = box_of(self.where).overlap(box_of(new.where)) >= _SAME_PLACE
        return in_place if self.kind == TEARING else self._looks_like(new, in_place)

    def _is_same_stop(self, new: Self) -> bool:
        """On the same picture, or with the same word, such as "paused", over another."""
        same = difference(self.during, new.during) <= _NOISE
        if share(same) >= _SAME_SCENE:
            return new.length_s <= max(_LONGEST_REST_S, 2 * self.length_s)
        return share(largest_patch(self._caption & new._caption & same)) >= _LEAST_CAPTION

    @cached_property
    def _caption(self) -> Mask:
        return _drawn_over(self.during, self.before)

    def _looks_like(self, new: Self, in_place: bool) -> bool:
        smaller, larger = sorted((share(self.where), share(new.where)))
        if larger > _SAME_SIZE * smaller:
            return False
        (own, own_ground), (other, other_ground) = self._colours(), new._colours()
        # A flicker may be caught on either of its two looks, and its ground tells it from others.
        if self.kind == FLICKER:
            alike = in_common(own + own_ground, other + other_ground) / 2
            return alike >= _SAME_COLOURS if in_place else alike >= (1 + _SAME_COLOURS) / 2
        whole = smaller > _SAME_PLACE  # one black or white picture is like any other
        same_ground = not whole or in_common(own_ground, other_ground) >= _SAME_COLOURS
        return same_ground and in_common(own, other) >= _SAME_COLOURS

    def _colours(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        return coarse_colours(self.during, self.where), coarse_colours(self.before, self.where)


def _drawn_over(during: Pixels, before: Pixels) -> Mask:
    """Leaves out what only moved: in a game of flat colours, any two stops share such edges."""
    comparison = Motion().compare(_view_of(before), _view_of(during))
    return np.asarray((comparison.apart > _DRAWN_OVER) & (comparison.unexplained > 0))


def _view_of(thumbnail: Pixels) -> View:
    enlarged: Any = cv2.resize(thumbnail, FINE, interpolation=cv2.INTER_NEAREST)  # with no blur
    return View.of(Frame(enlarged, 0, 0))
