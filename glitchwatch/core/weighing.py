"""Weighs the model's findings against what the stream showed before. docs/temporal.md says how."""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.episode import LEAST_RISE, Episode, Onset
from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.jolt import Jolt
from glitchwatch.core.look import UNSUSPECTED, Look
from glitchwatch.core.odds import mean_of_hottest
from glitchwatch.core.sighting import Sighting
from glitchwatch.core.temporal.view import GRID, Cells, Mask, largest_patch, spread

_RECENT_NS = 6 * NS_PER_S // 10
_PLAIN = 1.0  # logits over the threshold
_ECLIPSES = 1.0  # logits
_MOST_EPISODES = 4  # each holds two frames


class _Past(NamedTuple):
    time_ns: int
    suspicion: Cells
    specialists: NDArray[np.float64]


class Weigher:
    def __init__(self) -> None:
        self.last_clean: Frame | None = None
        self._recent: deque[_Past] = deque(maxlen=8)
        self._episodes: list[Episode] = []

    def feed(self, look: Look, jolts: list[Jolt]) -> list[Sighting]:
        """Take the next examined frame, and the jolts since the last."""
        promises = {episode: episode.promise for episode in self._episodes}  # before this frame
        for episode in self._episodes:
            episode.follow(look, jolts)
        if new := self._appeared(look, jolts) or self._came_into_view(look):
            self._admit(new, promises)
        if not (look.finding.glitch or any(e.showing and e.is_abrupt for e in self._episodes)):
            self.last_clean = look.frame
        self._recent.append(_Past(look.frame.time_ns, look.suspicion, look.specialists))
        return self._report()

    def hold(self, time_ns: int) -> list[Sighting]:
        """The frame last fed was still on show at this time."""
        for episode in self._episodes:
            episode.hold(time_ns)
        return self._report()

    @property
    def is_busy(self) -> bool:
        return bool(self._episodes)

    def undisturbed(self, jolts: list[Jolt]) -> Mask:
        """The cells of reported glitches that are on show, and that none of the jolts touched."""
        cells = np.zeros(GRID[::-1], bool)
        for episode in self._episodes:
            touched = any((jolt.cells & episode.cells).any() for jolt in jolts)
            if episode.showing and episode.reported and not touched:
                cells |= episode.cells
        return cells

    def hand_over(self, kind: str, other: "Weigher") -> None:
        """The other goes on with this kind's episodes, from the same past."""
        other._episodes += [episode for episode in self._episodes if episode.kind == kind]
        self._episodes = [episode for episode in self._episodes if episode.kind != kind]
        other._recent, other.last_clean = self._recent.copy(), self.last_clean

    def _appeared(self, look: Look, jolts: list[Jolt]) -> Episode | None:
        """Where the model's suspicion has risen most, among the places that changed at once."""
        jolts = [jolt for jolt in jolts if not jolt.vague or look.margin >= _PLAIN]
        if not (jolts and self._recent):
            return None
        since_ns = self._recent[-1].time_ns - _RECENT_NS
        recent = [past for past in self._recent if past.time_ns >= since_ns]
        base = spread(np.max([past.suspicion for past in recent], 0))
        rise = np.where(self._taken(), 0, look.suspicion - base)
        rises = [mean_of_hottest(rise[jolt.cells]) for jolt in jolts]
        if max(rises) < LEAST_RISE:
            return None
        likely = (jolt for jolt, each in zip(jolts, rises, strict=True) if each >= max(rises) * 0.8)
        jolt = max(likely, key=lambda each: each.abruptness)
        cells = spread(jolt.cells) & (rise >= mean_of_hottest(rise[jolt.cells]) / 2)
        onset = Onset(
            jolt, mean_of_hottest(base[cells]), np.max([past.specialists for past in recent], 0)
        )
        return Episode(look, cells, self.last_clean, onset)

    def _came_into_view(self, look: Look) -> Episode | None:
        if not look.finding.glitch:
            return None
        free = np.where(self._taken(reach=3), UNSUSPECTED, look.suspicion)
        cells = largest_patch(free >= (mean_of_hottest(free) + UNSUSPECTED) / 2)
        if self._recent and (free.max() <= UNSUSPECTED or look.margin_in(cells) < 0):
            return None
        episode = Episode(look, cells, self.last_clean)
        episode.stands_alone = not self._recent
        return episode

    def _taken(self, reach: int = 1) -> Mask:
        """The cells of episodes that a new one there would only repeat."""
        taken = np.zeros(GRID[::-1], bool)
        for episode in self._episodes:
            if episode.showing and (reach > 1 or episode.reported):
                taken |= spread(episode.cells, reach)
        return taken

    def _admit(self, new: Episode, promises: dict[Episode, float]) -> None:
        # A faint suspicion must not take the credit, and the start, of what has now covered it.
        self._episodes = [e for e in self._episodes if not _is_eclipsed(e, promises[e], new)]
        self._episodes.append(new)
        if len(self._episodes) > _MOST_EPISODES:
            unreported = [episode for episode in self._episodes if not episode.reported]
            self._episodes.remove(min(unreported, key=lambda e: (e.showing, e.promise)))

    def _report(self) -> list[Sighting]:
        found = [e.sighting() for e in self._episodes if e.reported or self._is_glitch(e)]
        self._episodes = [episode for episode in self._episodes if not episode.over]
        return found

    def _is_glitch(self, episode: Episode) -> bool:
        return episode.abrupt_evidence >= 0 or episode.stands_alone or episode.has_lasted


def _is_eclipsed(old: Episode, promise: float, new: Episode) -> bool:
    touches = (spread(old.cells) & new.cells).any()
    return bool(touches and not old.reported and new.promise > promise + _ECLIPSES)
