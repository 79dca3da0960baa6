"""Runs the every-frame detectors over one stream."""

from collections import deque
from dataclasses import replace

from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.incident import Moment
from glitchwatch.core.sighting import Sighting
from glitchwatch.core.state import State, state_in
from glitchwatch.detectors.source_check import SourceCheck
from glitchwatch.detectors.stalls.black import BlackScreen
from glitchwatch.detectors.stalls.freeze import EndlessLoading, Freeze
from glitchwatch.detectors.stalls.hitch import Hitch
from glitchwatch.detectors.tearing.detector import Tearing
from glitchwatch.detectors.temporal import Stay, TemporalDetector
from glitchwatch.motion.change import Change, Changes
from glitchwatch.motion.flow import Motion
from glitchwatch.motion.view import View
from glitchwatch.profiles.profile import Profile

DETECTORS: tuple[type[TemporalDetector], ...] = (
    Freeze,
    EndlessLoading,
    Hitch,
    BlackScreen,
    Tearing,
)

_WIPE_FRAMES, _WIPE_STEP = 3, 0.004  # of the picture, in each
_THINKING_NS = 3 * NS_PER_S  # a picture may stand this long in play
_OUTAGE_NS = NS_PER_S  # after so long unseen, the past says nothing of the present


class Watch:
    """What the detectors find gathers until it is taken."""

    def __init__(self, profile: Profile, source: str) -> None:
        self.check = SourceCheck(captured=source != "engine")
        self.view: View | None = None
        self.state = State.PLAYING
        self._profile, self._source = profile, source
        # A hook reads whole back buffers, so any seam in them belongs to the scene.
        self._kinds_off = {*profile.kinds_off, *([Tearing.kind] if source == "engine" else [])}
        self._motion = Motion()
        self._changes: Changes | None = None
        self._detectors: list[TemporalDetector] = []
        self._found: list[Sighting] = []
        self._ongoing: dict[TemporalDetector, Sighting] = {}
        self._unseen_ns: int | None = None  # until then, since the last change, frames went unseen
        self._drawn_ns = 0
        self._moved_ns: int | None = None
        self._lit_steps: deque[float] = deque([0.0], maxlen=_WIPE_FRAMES)
        self._renew()

    def see(self, frame: Frame, missing: bool) -> Change | None:
        """None if the picture is the first, or the same. `missing` frames came before it."""
        view, last = View.of(frame, self._profile.ignored_boxes), self.view
        if last is None or self._changes is None or self._is_break(last.frame, frame, missing):
            self._changes = Changes(view, self._motion)
            if self.state is not State.LOADING:
                self._renew()
        elif not missing:
            self.wait(frame.time_ns)
        self.declare(state_in(frame.context))
        self.view, self._drawn_ns = view, frame.time_ns
        change = self._changes.to(view, self._watched(last, frame) and not missing)
        self.check.see(view, changed=change is not None)
        if change is None:
            if missing and self._unseen_ns is None:
                self._unseen_ns = frame.time_ns
            self.wait(frame.time_ns)
            return None
        self._unseen_ns = None
        if not (change.view.is_black or change.previous.is_black):
            self._moved_ns = frame.time_ns
        self._lit_steps.append(change.view.lit - change.previous.lit)
        for detector in self._detectors:
            self._note(detector, detector.see(change))
        return change

    def wait(self, time_ns: int) -> None:
        """The source is alive, and has had no new picture."""
        if self.view is None or self._changes is None:
            return
        shown = self._changes.shown
        stay = Stay(
            view=shown,
            since_ns=max(shown.frame.time_ns, self._unseen_ns or 0),
            now=Moment(time_ns, self.view.frame.sequence),
            stirs=self._changes.stirs,
            stalled_ns=time_ns - self._drawn_ns if self._source == "engine" else 0,
            was_lit=self.check.was_lit,
        )
        for detector in self._detectors:
            self._note(detector, detector.wait(stay))

    def lose_sight(self, time_ns: int) -> None:
        """Up to this time, there may have been pictures that never arrived."""
        self._unseen_ns = self._drawn_ns = time_ns
        if self.view and time_ns - self.view.frame.time_ns > _OUTAGE_NS:
            self._renew()

    def declare(self, state: State) -> None:
        if state is not self.state:
            self.state = state
            self._renew()

    def is_playing(self, time_ns: int) -> bool:
        """Whether the picture is moving, and the game has declared no menu, pause or loading."""
        has_moved = self._moved_ns is not None and time_ns - self._moved_ns <= _THINKING_NS
        return has_moved and self.state in (State.PLAYING, State.CUTSCENE)

    @property
    def is_wiping(self) -> bool:
        """Whether black is steadily covering the picture, or uncovering it."""
        steps = self._lit_steps
        moving = self._changes is not None and self._changes.shown is self.view
        return moving and (min(steps) > _WIPE_STEP or max(steps) < -_WIPE_STEP)

    def is_suspect(self, change: Change) -> bool:
        """Whether the frame may yet prove to be a glitch, so that clips must not go without it."""
        return any(detector.rests_on(change) for detector in self._detectors)

    def take(self) -> list[Sighting]:
        found, self._found = self._found, []
        return found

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

    def _renew(self) -> None:
        self._found += [replace(each, ongoing=False) for each in self._ongoing.values()]
        self._ongoing.clear()
        self._detectors = [
            detector(self._profile, self._motion, self.state)
            for detector in DETECTORS
            if self.state in detector.states and detector.kind not in self._kinds_off
        ]

    def _note(self, detector: TemporalDetector, sighting: Sighting | None) -> None:
        if sighting is None:
            return
        is_new = detector not in self._ongoing and self.state is not State.LOADING
        if is_new and self._profile.intends(sighting):
            return
        self._found.append(sighting)
        if sighting.ongoing:
            self._ongoing[detector] = sighting
        else:
            self._ongoing.pop(detector, None)
