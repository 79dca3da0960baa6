"""Does less while the machine has no core to spare, so that a game on it keeps its frames.

A priority alone does not do that: Linux shares the cores among desktop programs before it looks
at one, and capturing a frame costs the game as much as ever.
"""

import os
import threading
import time
from dataclasses import dataclass

from glitchwatch.core.frame import NS_PER_S
from glitchwatch.daemon.throttle import Throttle
from glitchwatch.detectors.change.gate import PICKED_PER_S
from glitchwatch.pipeline.sampler import SAMPLE_PERIOD_NS
from glitchwatch.runs.events import Notice, Tell
from glitchwatch.system.cores import Usage
from glitchwatch.system.priority import give_way

SWITCH = "GLITCHWATCH_GIVE_WAY"

_WORKERS = "receive", "examine", "model", "record", "write"  # threads' names
_REVIEW_S = 0.5
_SPARE_CORES = 0.6  # a game's threads wait for each other and for a hook, so it leaves some idle
_NEWS = 0.4  # the weight of the latest review, so that one busy moment changes nothing
_CALM_REVIEWS = 6  # before doing more again
_GROWTH = 0.5  # of its own use, which is the most that the next greater effort adds
_QUIET_S = 600.0  # between two messages


@dataclass(frozen=True, slots=True)
class Effort:
    fps: float | None = None  # the most that each sender is given room for
    sample_period_ns: int = SAMPLE_PERIOD_NS
    picked_per_s: float = PICKED_PER_S


FULL = Effort()
EFFORTS = FULL, Effort(30), Effort(15), Effort(7, 3 * NS_PER_S // 10, PICKED_PER_S / 4)


def is_wanted() -> bool:
    return os.environ.get(SWITCH) != "off"


class Shedder:
    """Any thread may read `effort`."""

    def __init__(self, throttle: Throttle, tell: Tell) -> None:
        self._throttle, self._tell = throttle, tell
        self._level = self._calm = self._told_level = self._frames = 0
        self._told_s, self._idle = 0.0, 2 * _SPARE_CORES

    @property
    def effort(self) -> Effort:
        return EFFORTS[self._level]

    def keep_shedding(self, stop: threading.Event) -> None:
        usage, reviewed_s = Usage.now(), time.monotonic()
        due_s = reviewed_s
        while not stop.wait(max(0, due_s - time.monotonic())):
            self._throttle.let_one_through()
            if (elapsed_s := time.monotonic() - reviewed_s) >= _REVIEW_S:
                before, usage, reviewed_s = usage, Usage.now(), reviewed_s + elapsed_s
                own, idle = usage.own_s - before.own_s, usage.idle_s - before.idle_s
                self.review(own / elapsed_s, idle / elapsed_s)
                self._lower_workers()
            period_s = 1 / self.effort.fps if self.effort.fps else _REVIEW_S
            due_s = max(due_s + period_s, time.monotonic())
        self._throttle.set(is_on=False)

    def review(self, own: float, idle: float) -> None:
        """With the cores that this process has just used, and that nothing has."""
        self._idle = idle = self._idle + _NEWS * (idle - self._idle)
        has_room = idle >= _SPARE_CORES + _GROWTH * own
        self._calm = self._calm + 1 if has_room else 0
        frames, self._frames = self._frames, self._throttle.frames
        if idle < _SPARE_CORES and self._frames > frames:  # or there is nothing to shed
            self._level = min(self._level + 1, len(EFFORTS) - 1)
        elif self._calm >= _CALM_REVIEWS:
            self._level = max(self._level - 1, 0)
        self._throttle.set(is_on=self.effort is not FULL)
        if idle >= _SPARE_CORES or self.effort is EFFORTS[-1]:  # it has settled
            self._report()

    def _report(self) -> None:
        if time.monotonic() - self._told_s > _QUIET_S:
            self._told_level = 0
        if self._level <= self._told_level:
            return
        self._told_level, self._told_s = self._level, time.monotonic()
        examined = NS_PER_S / self.effort.sample_period_ns
        text = (
            f"No core is free, so glitchwatch takes at most {self.effort.fps:g} frames a second "
            f"and examines {examined:.0f}, until one is. It may miss short glitches, and clips "
            f"are less smooth. To put detection before the game's speed, set {SWITCH}=off."
        )
        self._tell(Notice(text, problem=True))

    def _lower_workers(self) -> None:
        for thread in threading.enumerate():
            if thread.name in _WORKERS and thread.native_id:
                give_way(thread.native_id, may_starve=self.effort is FULL)
