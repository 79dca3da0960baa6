"""What `calibrate` has seen of a game, in bounded memory however long the footage."""

import threading
from collections import deque
from dataclasses import dataclass

import numpy as np

from glitchwatch.core.frame import NS_PER_S, Frame, Pixels
from glitchwatch.core.incident import Incident
from glitchwatch.core.kinds import TEMPORAL_KINDS
from glitchwatch.core.odds import logit
from glitchwatch.detectors.still.ignoring import covered
from glitchwatch.issues.intended import example_of
from glitchwatch.issues.signature import signature_of
from glitchwatch.profiles.preview import packed_sample
from glitchwatch.profiles.profile import Profile
from glitchwatch.store.record import Signature

MAX_EXAMPLES = 500

_BLATANT = 3.0  # logits above the threshold
_PERIOD_NS = NS_PER_S // 2  # between the frames that are counted
_RECENT_FRAMES = 600
_THUMBNAIL = 48, 27
_NOISE = 10  # levels of 255
_MIN_CHANGE = 0.01  # of the thumbnail


@dataclass(frozen=True, slots=True)
class Sighting:
    source: str  # a video, a stream or a screenshot
    span_s: tuple[float, float] | None  # a screenshot has none
    kind: str

    @property
    def is_effect(self) -> bool:
        return self.kind in TEMPORAL_KINDS


class Footage:
    """Any thread may use it."""

    def __init__(self, profile: Profile, trust: bool) -> None:
        """A faint alarm is taken for the game's own style. With `trust`, so is a blatant one."""
        self.frames = 0  # different ones, of two a second
        self.sample: Pixels | None = None  # one of them, as a JPEG
        self.examples: list[Signature] = []
        self.learned: list[Sighting] = []  # one for each example
        self.left_out: list[Sighting] = []
        self.is_full = False
        self._trust, self._lock = trust, threading.Lock()
        self._watched = ~covered(profile.ignored_boxes, *_THUMBNAIL[::-1])
        self._thumbnails: deque[Pixels] = deque(maxlen=_RECENT_FRAMES)
        self._lengths_ns: dict[str, int] = {}

    @property
    def duration_s(self) -> float:
        return sum(self._lengths_ns.copy().values()) / NS_PER_S

    def add_frame(self, source: str, frame: Frame, is_timed: bool = True) -> None:
        with self._lock:
            if is_timed:
                if frame.time_ns < self._lengths_ns.get(source, 0):
                    return
                self._lengths_ns[source] = (frame.time_ns // _PERIOD_NS + 1) * _PERIOD_NS
            if self._is_repeat(thumbnail := frame.thumbnail(*_THUMBNAIL)[self._watched]):
                return
            self._thumbnails.append(thumbnail)
            self.frames += 1
            if self.frames.bit_count() == 1:
                sample = packed_sample(frame.rgb())
                if self.sample is None or len(sample) > len(self.sample):
                    self.sample = sample  # the most detailed is no loading screen

    def add_incident(self, source: str, incident: Incident, is_timed: bool = True) -> None:
        """One that has ended. This may run the backbone."""
        span_s = incident.start.time_ns / NS_PER_S, incident.end.time_ns / NS_PER_S
        sighting = Sighting(source, span_s if is_timed else None, incident.kind)
        if not (self._trust or sighting.is_effect) and logit(incident.score) >= _BLATANT:
            self.left_out.append(sighting)
        elif signature := signature_of(incident):
            with self._lock:
                self._learn(sighting, signature.model_copy(update={"level": None}))

    def _learn(self, sighting: Sighting, signature: Signature) -> None:
        if example_of(self.examples, signature, ongoing=False):
            return
        if len(self.examples) < MAX_EXAMPLES:
            self.examples.append(signature)
            self.learned.append(sighting)
        else:
            self.is_full = True

    def _is_repeat(self, thumbnail: Pixels) -> bool:
        if not self._thumbnails:
            return False
        seen = np.stack(self._thumbnails)
        red, green, blue = (np.maximum(seen, thumbnail) - np.minimum(seen, thumbnail) > _NOISE).T
        return bool((red | green | blue).sum(0).min() <= _MIN_CHANGE * len(thumbnail))
