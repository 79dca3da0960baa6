"""Weighs a steady source apart from the rest of the picture, so that it hides no other glitch."""

from typing import NamedTuple

from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.jolt import Jolt
from glitchwatch.core.look import Look
from glitchwatch.core.sighting import SCENERY_NS, Sighting
from glitchwatch.core.weighing import Weigher

_APART_NS = 60 * NS_PER_S  # since that kind last came into view or stayed in it


class _Span(NamedTuple):
    first_ns: int
    last_ns: int


class SceneryWeigher:
    """What comes into view is in the game's world, and will come again."""

    def __init__(self) -> None:
        self._rest, self._scenery = Weigher(), Weigher()
        self._spans: dict[str, _Span] = {}  # in which each kind has kept coming into view

    @property
    def last_clean(self) -> Frame | None:
        return self._rest.last_clean

    def feed(self, look: Look, jolts: list[Jolt]) -> list[Sighting]:
        """Take the next examined frame, and the jolts since the last."""
        since_ns = look.frame.time_ns - _APART_NS
        self._spans = {kind: s for kind, s in self._spans.items() if s.last_ns > since_ns}
        apart = self._apart
        if apart or self._scenery.is_busy:
            # The model may change its mind about a thing's kind. Only a jolt brings a new thing.
            cells = look.cells_like(apart) | self._scenery.undisturbed(jolts)
            scenery, rest = look.parted(apart, cells & ~self._rest.undisturbed(jolts))
            found = self._scenery.feed(scenery, jolts)
            found += self._rest.feed(rest, jolts)
        else:
            found = self._rest.feed(look, jolts)
        if look.finding.heats:  # only they say which cells are of which kind
            self._note(found)
        for kind in self._apart - apart:
            self._rest.hand_over(kind, self._scenery)
        return found

    def hold(self, time_ns: int) -> list[Sighting]:
        """The frame last fed was still on show at this time."""
        return self._scenery.hold(time_ns) + self._rest.hold(time_ns)

    @property
    def _apart(self) -> set[str]:
        return {kind for kind, s in self._spans.items() if s.last_ns - s.first_ns >= SCENERY_NS}

    def _note(self, found: list[Sighting]) -> None:
        for sighting in found:
            if sighting.gradual:
                new = _Span(sighting.start.time_ns, sighting.end.time_ns)
                old = self._spans.get(sighting.finding.kind, new)
                self._spans[sighting.finding.kind] = _Span(
                    old.first_ns, max(old.last_ns, new.last_ns)
                )
