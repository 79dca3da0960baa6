"""Pairs a stream's frames with a baseline's views.

A baseline has two views a second, and a stream has all its frames. So of each half second, the one
frame that is nearest to a view is taken, and frame rate, start and speed do not matter.
"""

from dataclasses import dataclass, replace
from pathlib import Path

from glitchwatch.core.frame import Frame
from glitchwatch.core.state import level_of
from glitchwatch.detectors.baseline.baseline import Baseline
from glitchwatch.detectors.baseline.cameras import SAME_POSE
from glitchwatch.detectors.baseline.match import Match
from glitchwatch.detectors.baseline.views import PERIOD_NS, camera_of, is_comparable, thumbnail_of
from glitchwatch.motion.view import View

_AHEAD = 4  # views after the last match's that may come next
_EXPECTED = 0.75  # the unlikeness of one of those, or of one near the camera, counts this much
_MOST_RUNS = 4
_LONGEST_NS = 2 * PERIOD_NS  # that one match stands for


@dataclass(frozen=True, slots=True, eq=False)
class _Pair:
    frame: Frame
    costs: dict[int, float]  # by view, lowest first
    same_pose: set[int]

    @property
    def cost(self) -> float:
        return next(iter(self.costs.values()), 2.0)


class Locator:
    """For one stream."""

    def __init__(self, baseline: Baseline, screenshot: Path | None = None) -> None:
        self._baseline, self._screenshot = baseline, screenshot
        self._expected: set[int] = set()
        self._best: _Pair | None = None  # since the last match
        self._latest: _Pair | None = None
        self._since_ns = 0

    def see(self, view: View) -> Match | None:
        """Take every frame, in order. Gives a match twice a second."""
        if self._screenshot:
            return self._match_screenshot(view, self._screenshot)
        match = self.wait(view.frame.time_ns, repeat=False)
        if self._latest is None and self._best is None:
            self._since_ns = view.frame.time_ns
        self._latest = self._pair(view) if is_comparable(view) else None
        if self._latest and (self._best is None or self._latest.cost < self._best.cost):
            self._best = self._latest
        return match

    def wait(self, time_ns: int, repeat: bool) -> Match | None:
        """With `repeat`, the latest frame is known to be still on show."""
        if time_ns // PERIOD_NS == self._since_ns // PERIOD_NS:
            return None
        if self._best is None and self._latest and repeat:
            self._best = replace(self._latest, frame=replace(self._latest.frame, time_ns=time_ns))
        pair, self._best = self._best, None
        length_ns, self._since_ns = time_ns - self._since_ns, time_ns
        if pair is None:
            return None
        views = self._best_of_each_run(pair)
        self._expected = {n for view in views for n in self._following(view)}
        is_certain = bool(views) and views[0] in pair.same_pose
        return Match(pair.frame, views, min(max(length_ns, 0), _LONGEST_NS), is_certain)

    def match_alone(self, view: View) -> Match:
        """With no help from the frames around it."""
        return Match(view.frame, self._best_of_each_run(self._pair(view)), PERIOD_NS)

    def _match_screenshot(self, view: View, path: Path) -> Match:
        named = tuple(self._baseline.named(path))[:_MOST_RUNS]
        views = named or self.match_alone(view).views
        return Match(view.frame, views, PERIOD_NS, bool(named), is_screenshot=True)

    def _pair(self, view: View) -> _Pair:
        baseline, context = self._baseline, view.frame.context
        sketch, level = baseline.sketch(thumbnail_of(view)), level_of(context)
        near = baseline.cameras.near(camera_of(context))
        expected = self._expected | {n for n, steps in near.items() if steps <= 1}
        numbers = [
            n for n in {*baseline.like(sketch, level), *expected} if baseline.may_show(n, level)
        ]
        costs = {}
        for number, likeness in zip(
            numbers, baseline.likeness(sketch, numbers).tolist(), strict=True
        ):
            cost = (1 - likeness) * (_EXPECTED if number in expected else 1)
            costs[number] = cost * min(1, 0.2 + near.get(number, 1))
        same_pose = {n for n, steps in near.items() if steps <= SAME_POSE}
        return _Pair(view.frame, dict(sorted(costs.items(), key=lambda c: c[1])), same_pose)

    def _best_of_each_run(self, pair: _Pair) -> tuple[int, ...]:
        best: dict[int, int] = {}
        for number in pair.costs:
            best.setdefault(self._baseline.views[number].run, number)
        return tuple(best.values())[:_MOST_RUNS]

    def _following(self, number: int) -> list[int]:
        views = self._baseline.views
        ahead = range(number, min(number + _AHEAD, len(views)))
        return [n for n in ahead if views[n].run == views[number].run]
