"""Remembers what a stream has had reported, so that a steady source is not reported for ever."""

import itertools
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np

from glitchwatch.core.finding import Box
from glitchwatch.core.frame import NS_PER_S
from glitchwatch.core.palette import coarse_colours, in_common
from glitchwatch.core.sighting import SCENERY_NS, Sighting

_FORGOTTEN_NS = 30 * 60 * NS_PER_S  # after it was last seen
_MOST_HELD = 256
_THUMBNAIL = 128, 72
_PATCH = 8, 8
_SAME_COLOURS = 0.5  # of the two patches' pixels
_PLAINER = 1.5  # logits
_BLATANT = 3.0  # logits over the threshold; any more says little
_SAME_PLACE = 0.6
_SAME_PATCH = 16  # levels of 255
_ICON, _PANEL = 0.05, 0.25  # of the picture
_PANEL_REPORTS, _EFFECT_REPORTS = 4, 2
_FAINT = 1.5  # logits over the threshold


@dataclass(slots=True, eq=False)
class _Look:
    kind: str
    box: Box
    margin: float
    gradual: bool
    patch: Any
    colours: Any
    seen_ns: int
    scenery: bool = False  # it, or another of its kind, came into view and stayed or came again

    @classmethod
    def of(cls, sighting: Sighting) -> Self:
        finding, small = sighting.finding, sighting.worst.thumbnail(*_THUMBNAIL)
        window = finding.box.slices(*_THUMBNAIL[::-1])
        patch = cv2.resize(small[window], _PATCH, interpolation=cv2.INTER_AREA)
        hot = np.zeros(small.shape[:2], np.uint8)
        hot[window] = 1
        if finding.heat is not None:
            heat = cv2.resize(finding.heat, _THUMBNAIL)
            hot &= heat >= heat[window].max() / 2
        facts = finding.kind, finding.box, finding.margin, sighting.gradual
        return cls(*facts, patch, coarse_colours(small, hot), sighting.end.time_ns)

    def foretells(self, new: Self) -> bool:
        """Whether what has now come into view is more of this."""
        alike, no_plainer = self._is_alike(new), new.margin < self.margin + _PLAINER
        if self.kind != new.kind:
            return alike and self.gradual and no_plainer
        blatant = self.scenery and self.margin >= _BLATANT
        return alike or (self.gradual and (no_plainer or blatant))

    def is_same_thing(self, new: Self) -> bool:
        """The model may give part of it another name, though less surely."""
        unsure = new.margin < min(_BLATANT, self.margin - _PLAINER)
        return (self.kind == new.kind or unsure) and self._is_alike(new)

    def is_same_effect(self, new: Self) -> bool:
        """Such as an explosion, which is over another scene each time."""
        return self._is_in_place(new) and self._is_alike(new)

    def is_same_spot(self, new: Self) -> bool:
        return self._is_in_place(new) and cv2.absdiff(self.patch, new.patch).mean() <= _SAME_PATCH

    def _is_in_place(self, new: Self) -> bool:
        return self.kind == new.kind and self.box.overlap(new.box) >= _SAME_PLACE

    def _is_alike(self, new: Self) -> bool:
        return in_common(self.colours, new.colours) >= _SAME_COLOURS


class Repeats:
    def __init__(self) -> None:
        # By incident and whether it came into view, with the frame's number.
        self._looks: dict[tuple[int, bool], tuple[int, _Look]] = {}
        self._unreported = itertools.count(-1, -1)  # numbers for looks of no incident
        self._passed_over: dict[Hashable, None] = {}  # the latest sightings' keys

    def remember(self, incident: int, sighting: Sighting) -> None:
        key = incident, sighting.gradual
        sequence, look = self._looks.get(key, (None, None))
        if look is None or sequence != sighting.worst.sequence:
            look = _Look.of(sighting)
        look.seen_ns = sighting.end.time_ns
        stayed = look.gradual and look.seen_ns - sighting.start.time_ns >= SCENERY_NS
        look.scenery = look.scenery or stayed or bool(self._scenery_like(sighting))
        self._looks[key] = sighting.worst.sequence, look
        if len(self._looks) > _MOST_HELD:
            del self._looks[min(self._looks, key=lambda each: self._looks[each][1].seen_ns)]

    def pass_over(self, sighting: Sighting, joining: int | None) -> bool:
        """Count the sighting as a repeat, if a tester has been shown it often enough.

        That holds even if it would join an incident of something else, whose start, end or name it
        would spoil.
        """
        own: list[_Look] = []
        known: list[_Look] = []
        for incident, look in self._unforgotten(sighting.end.time_ns):
            (own if incident == joining else known).append(look)
        # What began with a glitch is part of it, even if an earlier one looked the same.
        if joining is not None and sighting.key not in self._passed_over:
            known = [look for look in known if look.gradual]
        if not (known and _count_as_repeat(sighting, known, own)):
            return False
        self._passed_over[sighting.key] = None
        if len(self._passed_over) > _MOST_HELD:
            del self._passed_over[next(iter(self._passed_over))]
        if sighting.gradual and (scenery := self._scenery_like(sighting)):
            new = _Look.of(sighting)
            if not any(look.is_same_thing(new) for look in scenery):  # the light has changed
                self.remember(next(self._unreported), sighting)
        return True

    def _scenery_like(self, sighting: Sighting) -> list[_Look]:
        """The known scenery of its kind."""
        looks = self._unforgotten(sighting.end.time_ns)
        return [look for _, look in looks if look.scenery and look.kind == sighting.finding.kind]

    def _unforgotten(self, now_ns: int) -> Iterator[tuple[int, _Look]]:
        for (incident, _), (_, look) in self._looks.items():
            if now_ns - look.seen_ns < _FORGOTTEN_NS:
                yield incident, look


def _count_as_repeat(sighting: Sighting, known: list[_Look], own: list[_Look]) -> bool:
    area = sighting.finding.box.area
    scenery = [look for look in known if look.scenery and sighting.by_model]
    faint = sighting.by_model and sighting.finding.margin < _FAINT
    if area > _PANEL and not (sighting.gradual or faint or scenery):
        return False
    new = _Look.of(sighting)
    if any(look.is_same_effect(new) for look in own):
        return False
    if sighting.gradual:
        same, enough = [look for look in known if look.foretells(new)], 1
        for look in same:
            look.scenery |= look.gradual and look.is_same_thing(new)
    elif same := [look for look in scenery if look.is_same_thing(new)]:
        enough = 1
    elif area > _PANEL:
        same = [look for look in known if faint and look.is_same_effect(new)]
        enough = _EFFECT_REPORTS
    else:
        same = [look for look in known if look.is_same_spot(new)]
        enough = 1 if area <= _ICON else _PANEL_REPORTS
    for look in same:
        look.seen_ns = sighting.end.time_ns
    return len(same) >= enough
