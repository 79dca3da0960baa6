"""Does it look broken? Finds glitches that were there from the start, or that came into view."""

from dataclasses import dataclass, replace

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.incident import Moment
from glitchwatch.core.sighting import DIP_NS, Sighting

# With no change to go by, scenery passes for a glitch, so it must be plain, and for some time.
_PLAIN, _PLAIN_IN_A_STILL = 1.5, 2.5  # logits over the model's threshold
_ENOUGH = 0.7  # logit-seconds over that
_FADING = -1.0  # down to this margin, one that has been reported goes on
_SAME_PLACE = 0.3
_LONGEST_LOOK_NS = 3 * NS_PER_S // 10
_EARLIEST_NS = 5 * NS_PER_S  # before it is reported, so that its start is still in the ring
_LONGEST_DIP_NS, _DIP_SHARE = 5 * NS_PER_S, 0.1  # of its length


@dataclass(slots=True)
class _Spell:
    """One thing that looks broken, from frame to frame."""

    sighting: Sighting
    evidence: float = 0.0

    @property
    def is_reported(self) -> bool:
        return self.evidence >= _ENOUGH

    def goes_on_in(self, finding: Finding) -> bool:
        own = self.sighting.finding
        is_same = finding.kind == own.kind or finding.box.overlap(own.box) >= _SAME_PLACE
        return is_same and finding.margin >= (_FADING if self.is_reported else 0)

    def extend(self, frame: Frame, finding: Finding, evidence: float) -> None:
        own = self.sighting.finding
        if finding.score > own.score and (finding.kind == own.kind or not self.is_reported):
            self.sighting = replace(self.sighting, worst=frame, finding=finding)
        self.sighting = replace(self.sighting, end=Moment.of(frame))
        self.evidence += evidence

    def is_over(self, now_ns: int) -> bool:
        start_ns, end_ns = self.sighting.start.time_ns, self.sighting.end.time_ns
        patience_ns = max(DIP_NS, min(_LONGEST_DIP_NS, _DIP_SHARE * (end_ns - start_ns)))
        is_stale = not self.is_reported and now_ns - start_ns > _EARLIEST_NS
        return is_stale or now_ns - end_ns > patience_ns


class StillDetector:
    def __init__(self) -> None:
        self.last_clean: Frame | None = None
        self._spells: list[_Spell] = []
        self._last: Moment | None = None
        self._margin = 0.0  # of that frame

    def feed(self, frame: Frame, finding: Finding | None, is_still: bool) -> list[Sighting]:
        """Take the next examined frame. It has no finding if there is nothing in it to judge."""
        last, now = self._last, Moment.of(frame)
        self._last, self._margin = now, finding.margin if finding else 0
        for spell in self._spells:
            if spell.sighting.end.time_ns > now.time_ns:  # a heartbeat ran ahead of the frames
                spell.sighting = replace(spell.sighting, end=now)
        if finding:
            over = max(0, finding.margin - (_PLAIN_IN_A_STILL if is_still else _PLAIN))
            look_s = min(now.time_ns - last.time_ns, _LONGEST_LOOK_NS) / NS_PER_S if last else 0
            # A screenshot, or a stream's first frame, has nothing more to go by.
            self._see(frame, replace(finding, features=None), over * look_s if last else _ENOUGH)
        return self._end(now.time_ns) + self._reported()

    def hold(self, time_ns: int) -> list[Sighting]:
        """The last examined frame is still on show."""
        for spell in self._spells:
            if self._last and spell.sighting.end.sequence == self._last.sequence:
                held_s = (time_ns - spell.sighting.end.time_ns) / NS_PER_S
                spell.evidence += max(0, self._margin - _PLAIN_IN_A_STILL) * max(0, held_s)
                spell.sighting = replace(spell.sighting, end=Moment(time_ns, self._last.sequence))
        return self._end(time_ns) + self._reported()

    def _see(self, frame: Frame, finding: Finding, evidence: float) -> None:
        own = [spell for spell in self._spells if spell.goes_on_in(finding)]
        if not own and finding.margin >= 0:
            now, facts = Moment.of(frame), (frame, finding, self.last_clean, frame.context)
            own = [_Spell(Sighting(("still", now), now, now, True, *facts, True, gradual=True))]
            self._spells += own
        for spell in own:
            spell.extend(frame, finding, evidence)
        if not own:
            self.last_clean = frame

    def _end(self, now_ns: int) -> list[Sighting]:
        over = [spell for spell in self._spells if spell.is_over(now_ns)]
        self._spells = [spell for spell in self._spells if not spell.is_over(now_ns)]
        return [replace(spell.sighting, ongoing=False) for spell in over if spell.is_reported]

    def _reported(self) -> list[Sighting]:
        return [spell.sighting for spell in self._spells if spell.is_reported]
