"""Measures each frame against the one before, once for all the detectors that see every frame."""

from collections import deque
from dataclasses import replace

from glitchwatch.core.frame import NS_PER_S, Frame, Moment
from glitchwatch.core.state import State, state_in
from glitchwatch.detectors.contract import Sample
from glitchwatch.motion.change import Change, Changes, Stillness
from glitchwatch.motion.flow import Motion
from glitchwatch.motion.view import View
from glitchwatch.pipeline.source_check import SourceCheck
from glitchwatch.profiles.profile import Profile

_WIPE_FRAMES, _WIPE_STEP = 3, 0.004  # of the picture, in each
_MAX_IDLE_NS = 3 * NS_PER_S  # a picture may stand this long in play
_SKIP_NS = NS_PER_S // 2  # a picture that is the same after a shorter gap has stood still
_OUTAGE_NS = NS_PER_S  # after so long unseen, the past says nothing of the present


class Observer:
    """Each method gives the samples that come of it, in order."""

    def __init__(self, profile: Profile, source: str) -> None:
        self.check = SourceCheck(captured=source != "engine")
        self.view: View | None = None
        self._profile, self._source = profile, source
        self._state, self._epoch = State.PLAYING, 0
        self._motion = Motion()
        self._changes: Changes | None = None
        self._unseen_ns: int | None = None  # until then, since the last change, frames went unseen
        self._gap_ns: int | None = None  # the same since the last frame; the next may excuse it
        self._drawn_ns = 0
        self._moved_ns: int | None = None
        self._lit_steps: deque[float] = deque([0.0], maxlen=_WIPE_FRAMES)

    def see(self, frame: Frame, missing: bool) -> list[Sample]:
        """The last is the frame's own. `missing` frames came before it."""
        view, last, samples = View.of(frame, self._profile.ignored_boxes), self.view, []
        if last is None or self._changes is None or self._is_break(last.frame, frame, missing):
            self._changes = Changes(view, self._motion)
            self._epoch += self._state is not State.LOADING
        elif not missing:
            samples = self.wait(frame.time_ns)
        self._enter(state_in(frame.context))
        self.view, self._drawn_ns = view, frame.time_ns
        change = self._changes.to(view, self._watched(last, frame) and not missing)
        self.check.see(view, changed=change is not None)
        is_long = last is not None and frame.time_ns - last.frame.time_ns > _SKIP_NS
        self._gap_ns = None
        if change:
            self._note(change)
        elif missing and (is_long or self._unseen_ns is None):
            self._unseen_ns = frame.time_ns
        stillness = None if change else self._stillness(frame.time_ns)
        own = Sample(frame, frame.time_ns, state=self._state, epoch=self._epoch)
        return [*samples, replace(own, change=change, stillness=stillness)]

    def wait(self, time_ns: int) -> list[Sample]:
        """The source is alive, and has had no new picture."""
        return self._repeated(time_ns, self._stillness(time_ns))

    def mark_gap(self, time_ns: int) -> list[Sample]:
        """Up to this time, there may have been pictures that never arrived."""
        self._gap_ns = self._drawn_ns = time_ns
        self._epoch += bool(self.view and time_ns - self.view.frame.time_ns > _OUTAGE_NS)
        return self._repeated(time_ns, None)

    def declare(self, state: State) -> list[Sample]:
        return self._repeated(self._drawn_ns, None) if self._enter(state) else []

    def is_playing(self, time_ns: int) -> bool:
        """Whether the picture is moving, and the game has declared no menu, pause or loading."""
        has_moved = self._moved_ns is not None and time_ns - self._moved_ns <= _MAX_IDLE_NS
        is_black = self.view is not None and self.view.is_black
        return has_moved and not is_black and self._state in (State.PLAYING, State.CUTSCENE)

    @property
    def is_wiping(self) -> bool:
        """Whether black is steadily covering the picture, or uncovering it."""
        steps = self._lit_steps
        moving = self._changes is not None and self._changes.shown is self.view
        return moving and (min(steps) > _WIPE_STEP or max(steps) < -_WIPE_STEP)

    def _enter(self, state: State) -> bool:
        is_new, self._state = state is not self._state, state
        self._epoch += is_new
        return is_new

    def _note(self, change: Change) -> None:
        self._unseen_ns = None
        if not (change.view.is_black or change.previous.is_black):
            self._moved_ns = change.moment.time_ns
        self._lit_steps.append(change.view.lit - change.previous.lit)

    def _repeated(self, time_ns: int, stillness: Stillness | None) -> list[Sample]:
        if self.view is None:
            return []
        frame, state = self.view.frame, self._state
        return [Sample(frame, time_ns, False, state, epoch=self._epoch, stillness=stillness)]

    def _stillness(self, time_ns: int) -> Stillness | None:
        if self.view is None or self._changes is None:
            return None
        shown = self._changes.shown
        return Stillness(
            view=shown,
            since_ns=max(shown.frame.time_ns, self._unseen_ns or 0, self._gap_ns or 0),
            now=Moment(time_ns, self.view.frame.sequence),
            small_motions=self._changes.small_motions,
            stalled_ns=time_ns - self._drawn_ns if self._source == "engine" else 0,
            was_lit=self.check.was_lit,
        )

    def _is_break(self, last: Frame, frame: Frame, missing: bool) -> bool:
        return frame.size != last.size or (missing and frame.time_ns - last.time_ns > _OUTAGE_NS)

    def _watched(self, last: View | None, frame: Frame) -> bool:
        if last is None or self._changes is None or self._unseen_ns is not None:
            return False
        if self._source != "screen":
            return True
        # A capturer that is late sends nothing either, so only repeats show the game's own delay.
        shown_ns = self._changes.shown.frame.time_ns
        repeats = last.frame.sequence - self._changes.shown.frame.sequence
        return repeats > 1 and frame.time_ns - last.frame.time_ns < last.frame.time_ns - shown_ns
