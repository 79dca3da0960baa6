"""A stretch of time in which the model suspects one place, and the evidence that it is a glitch.

All evidence is in logits: over the model's own threshold, or over this stream's own recent level.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.incident import EVIDENCE_NS, Moment
from glitchwatch.core.jolt import Jolt
from glitchwatch.core.kinds import ANOMALY
from glitchwatch.core.look import UNSUSPECTED, Look
from glitchwatch.core.sighting import DIP_NS, OVERTAKES, Sighting
from glitchwatch.core.temporal.view import Mask, spread

LEAST_RISE = 1.5

# What appears at once.
_ENOUGH = 5.5
_RISE_WORTH = 0.6
_MOST_RISE = 8.0
_ABRUPTNESS_WORTH = 0.5  # for each doubling
_MOST_ABRUPT = 32.0
_STAYED_WORTH = 1.0
_RETURN_WORTH = 2.5
_ORDINARY_COSTS = 3.0
_ORDINARY_STAYED, _ORDINARY_RETURNED = 1.0, 2.4  # taken off that cost
# Light changes colours and shades. It draws no lines, dots or mosaics.
_LIKE_LIGHT = "discoloration", "shader", "shapes", "black_region", "missing_texture", ANOMALY
# A wall that a fast camera passes can look broken or black. In a calm scene, nothing flies past.
_LIKE_A_WALL = "broken_geometry", "black_region"
_RESTLESS, _WALL_COSTS = 0.05, 1.5
_CALM, _BLINK_WORTH = 0.025, 1.2
_TELLING_NS = NS_PER_S  # what the model says later is no longer about the jolt
_STAYED_NS = 3 * NS_PER_S // 10
_RETURN_WITHIN_NS = 3 * NS_PER_S

# What comes into view, as look-alikes do. It needs so many logit-seconds above the bar.
_GRADUAL_BAR = 1.0
_STILL_BAR = 2.5  # a second look at the same picture, such as a menu, is no second opinion
_GRADUAL_ENOUGH = 0.7
_LONGEST_LOOK_NS = 3 * NS_PER_S // 10
_EARLIEST_NS = 5 * NS_PER_S  # before it is reported, so that its start is still in the ring

_LONGEST_DIP_NS = 5 * NS_PER_S
_DIP_SHARE_OF_LENGTH = 0.1  # a glitch of a minute has earned more patience than one of a frame
_NEAR_MISS = -1.0
_TRAVEL = 2  # cells from one look to the next


@dataclass(frozen=True, slots=True, eq=False)
class Onset:
    """The jolt with which an episode began, and what the model had been saying until then."""

    jolt: Jolt
    level: float  # of suspicion in that place
    specialists: NDArray[np.float64]


class Episode:
    def __init__(
        self, look: Look, cells: Mask, before: Frame | None, onset: Onset | None = None
    ) -> None:
        self.cells = cells
        self.reported = self.over = False
        self.stands_alone = False  # a stream's first frame has no past, so is judged as a still
        self.showing = True
        self._onset, self._before = onset, before
        self._base = onset.level if onset else UNSUSPECTED
        self._specialists = [look.specialists]
        self._start = onset.jolt.moment if onset else Moment.of(look.frame)
        self._key, self._context = object(), look.frame.context
        self._end = Moment.of(look.frame)
        self._near_ns = look.frame.time_ns
        self._first_level = look.level(cells)
        self._levels, self._margins = [self._first_level], [look.margin_in(cells)]
        self._margin = self._margins[0]
        self._worst, self._finding = look.frame, look.finding_in(cells)
        self._votes = {self._finding.kind: self._finding.score}
        self._returned = self._gradual = False
        self._lasting = 0.0

    def follow(self, look: Look, jolts: list[Jolt]) -> None:
        reach: Mask = spread(self.cells, _TRAVEL)
        level, margin = look.level(reach), look.margin_in(reach)
        floor = self._base + max(LEAST_RISE, (self._first_level - self._base) / 2)
        now_ns, was_showing = look.frame.time_ns, self.showing
        self.showing = margin >= 0 or (self._is_young and level >= floor)
        undoing = [jolt for jolt in jolts if self._is_undone_by(jolt)]
        if undoing and (level < floor or self._is_overtaken(look, reach, margin)):
            self.showing = False
        if self.showing:
            self._extend(look, reach, level, margin)
        elif undoing and was_showing:
            jolt = max(undoing, key=lambda jolt: jolt.abruptness)
            held_ns = min(self._end.time_ns, jolt.moment.time_ns)  # a heartbeat may run ahead
            self._end = Moment(max(held_ns, jolt.last.time_ns), jolt.last.sequence)
            soon = now_ns - self._start.time_ns <= _RETURN_WITHIN_NS
            self._returned = bool(soon and self._onset and jolt.restores(self._onset.jolt))
            self.over = True
        else:
            self._near_ns = now_ns if margin >= _NEAR_MISS else self._near_ns
            self._end = Moment(min(self._end.time_ns, now_ns), self._end.sequence)
            self.over = self._has_lapsed(now_ns) or not (self.reported or was_showing)

    def hold(self, time_ns: int) -> None:
        """The frame last looked at was still on show at this time."""
        if self.showing:
            self._accrue(self._margin, time_ns - self._end.time_ns, still=True)
            self._end = Moment(time_ns, self._end.sequence)
        else:
            self.over = self._has_lapsed(time_ns)

    @property
    def abrupt_evidence(self) -> float:
        """From 0 on, it is a glitch."""
        if self._onset is None:
            return -np.inf
        jolt, rise = self._onset.jolt, float(np.mean(self._levels)) - self._base
        jumps = np.mean(self._specialists, 0) - self._onset.specialists
        if len(jumps) > 1:
            rise = (rise + float(jumps.max())) / 2
        if rise < LEAST_RISE:
            return -np.inf
        evidence = float(np.mean(self._margins))
        if self._returned or not jolt.cut:  # another scene's level says nothing of this one
            evidence += _RISE_WORTH * min(rise, _MOST_RISE)
        evidence += _ABRUPTNESS_WORTH * np.log2(min(jolt.abruptness, _MOST_ABRUPT))
        stayed = self._length_ns >= _STAYED_NS
        if stayed:  # in fast play, whatever flies past comes and goes with a jolt
            evidence += _STAYED_WORTH + _RETURN_WORTH * self._returned
        elif self._returned and jolt.unrest <= _CALM:
            evidence += _BLINK_WORTH
        if jolt.unrest >= _RESTLESS and self.kind in _LIKE_A_WALL:
            evidence -= _WALL_COSTS
        like_light = jolt.light and self.kind in _LIKE_LIGHT
        if jolt.cut or like_light:  # a camera may also switch away and back
            cleared = _ORDINARY_RETURNED if self._returned else _ORDINARY_STAYED
            evidence -= _ORDINARY_COSTS - cleared * stayed
        return float(evidence - _ENOUGH)

    @property
    def has_lasted(self) -> bool:
        return self._lasting >= _GRADUAL_ENOUGH

    @property
    def is_abrupt(self) -> bool:
        return self.abrupt_evidence >= -_RETURN_WORTH - _STAYED_WORTH

    @property
    def promise(self) -> float:
        return max(self.abrupt_evidence, self._margin - _GRADUAL_BAR)

    @property
    def kind(self) -> str:
        return self._finding.kind

    def sighting(self) -> Sighting:
        if not self.reported:
            self.reported, self._gradual = True, self.abrupt_evidence < 0
            if self._length_ns > 2 * _EARLIEST_NS:
                self._start = Moment(self._end.time_ns - _EARLIEST_NS, self._end.sequence)
        return Sighting(
            key=self._key,
            start=self._start,
            end=self._end,
            ongoing=not self.over,
            worst=self._worst,
            finding=self._finding,
            before=self._before,
            context=self._context,
            by_model=True,
            gradual=self._gradual,
        )

    @property
    def _is_young(self) -> bool:
        """Later, the scene has moved on, and its earlier level says little."""
        return bool(self._onset) and self._length_ns <= _RETURN_WITHIN_NS

    @property
    def _length_ns(self) -> int:
        return self._end.time_ns - self._start.time_ns

    def _is_undone_by(self, jolt: Jolt) -> bool:
        covered = (spread(jolt.cells) & self.cells).sum()
        return bool(covered >= 0.3 * self.cells.sum())

    def _is_overtaken(self, look: Look, reach: Mask, margin: float) -> bool:
        """A far plainer glitch of another kind has its own start and context."""
        plainer = self.reported and margin >= self._finding.margin + OVERTAKES
        return plainer and look.finding_in(reach).kind != self.kind

    def _extend(self, look: Look, reach: Mask, level: float, margin: float) -> None:
        length_ns = min(look.frame.time_ns - self._end.time_ns, _LONGEST_LOOK_NS)
        self._accrue(margin, length_ns, look.still)
        self._end, self._near_ns = Moment.of(look.frame), look.frame.time_ns
        self.cells = reach & (look.suspicion >= (level + min(self._base, level - 2)) / 2)
        self._margin = margin
        if self._length_ns <= _TELLING_NS:
            self._levels.append(level)
            self._margins.append(margin)
            self._specialists.append(look.specialists)
        if self.reported and self._length_ns > EVIDENCE_NS:
            return
        found = look.finding_in(self.cells)
        self._votes[found.kind] = self._votes.get(found.kind, 0.0) + found.score
        kind = max(self._votes, key=self._votes.__getitem__)
        # The saved frame should show the kind that the incident is named after.
        if (found.kind == kind, found.score) > (self._finding.kind == kind, self._finding.score):
            self._worst, self._finding = look.frame, found

    def _accrue(self, margin: float, length_ns: int, still: bool) -> None:
        bar = _STILL_BAR if still else _GRADUAL_BAR
        self._lasting = max(0.0, self._lasting + (margin - bar) * length_ns / NS_PER_S)

    def _has_lapsed(self, now_ns: int) -> bool:
        patience_ns = max(DIP_NS, self._length_ns * _DIP_SHARE_OF_LENGTH)
        quiet_ns = now_ns - max(self._end.time_ns, self._near_ns)
        return quiet_ns > patience_ns or now_ns - self._end.time_ns > _LONGEST_DIP_NS
