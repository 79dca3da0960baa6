"""Gathers the frames that `calibrate` learns from, in bounded memory however long the footage."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from glitchwatch.calibrate.effects import EffectFinder
from glitchwatch.capture.files.search import Video, is_video, read_picture
from glitchwatch.core.frame import NS_PER_S, Frame, Pixels
from glitchwatch.detectors.calibration.effects import EffectLog
from glitchwatch.detectors.calibration.fitting import Shot
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.ignoring import covered
from glitchwatch.detectors.still.profiled import see
from glitchwatch.pipeline.pipeline import Pipeline
from glitchwatch.profiles.preview import packed_sample
from glitchwatch.profiles.profile import Profile

PERIOD_NS = NS_PER_S // 2
MAX_SHOTS = 600  # each new frame is compared with them all

_THUMBNAIL = 48, 27
_NOISE = 10  # levels of 255
_MIN_CHANGE = 0.01  # of the thumbnail


def next_due_ns(taken: Frame) -> int:
    return (taken.time_ns // PERIOD_NS + 1) * PERIOD_NS


class Footage:
    def __init__(self, ensemble: Ensemble, profile: Profile) -> None:
        self.shots: list[Shot] = []
        self.effects = EffectLog()
        self._ensemble, self._profile = ensemble, profile
        self._watched = ~covered(profile.ignored_boxes, *_THUMBNAIL[::-1])
        self._thumbnails: list[Pixels] = []
        self._samples: dict[Shot, Pixels] = {}
        self._lengths_ns: dict[str, int] = {}
        # Counted apart, so that hours of video cannot crowd out the one screenshot of a menu.
        self._offered, self._stride = {True: 0, False: 0}, {True: 1, False: 1}

    @property
    def duration_s(self) -> float:
        return sum(self._lengths_ns.values()) / NS_PER_S

    def read(self, path: Path, on_failure: Callable[[str], None]) -> Iterator[float]:
        """Take in a file, yielding the share of it that is done."""
        if not is_video(path):
            self._offer(str(path), None, Frame(read_picture(path), 0, 0))
            return
        pipeline, due_ns = Pipeline(self._profile), 0
        finder = EffectFinder(pipeline, self._profile, on_failure)
        with Video(path) as video:
            for frame in video.frames():
                self.effects.note(str(path), finder.findings(pipeline.feed(frame)))
                if frame.time_ns < due_ns:
                    continue
                due_ns = next_due_ns(frame)
                self.add(str(path), frame)
                yield min(1.0, frame.time_ns / NS_PER_S / (video.duration_s or np.inf))
        self.effects.note(str(path), finder.findings(pipeline.flush()))

    def add(self, source: str, frame: Frame) -> None:
        """The frames of one source should come about PERIOD_NS apart."""
        self._lengths_ns[source] = frame.time_ns + PERIOD_NS
        self._offer(source, frame.time_ns / NS_PER_S, frame)

    def sample(self, among: list[Shot]) -> Pixels | None:
        """One of these shots, as a JPEG."""
        kept = [self._samples[shot] for shot in among if shot in self._samples]
        return max(kept, key=len, default=None)  # the most detailed is no loading screen

    def _offer(self, source: str, time_s: float | None, frame: Frame) -> None:
        timed = time_s is not None
        self._offered[timed] += 1
        if self._offered[timed] % self._stride[timed]:
            return
        thumbnail = frame.thumbnail(*_THUMBNAIL)[self._watched]
        if self._is_repeat(thumbnail):
            return
        picture = frame.rgb()
        (sight,) = see(self._ensemble, self._profile, [picture])
        self.shots.append(Shot(source, time_s, sight.evidence))
        self._thumbnails.append(thumbnail)
        if (len(self.shots) - 1).bit_count() <= 1:  # at even places, which thinning keeps
            self._samples[self.shots[-1]] = packed_sample(picture)
        if len(self.shots) > MAX_SHOTS:
            self._thin()

    def _is_repeat(self, thumbnail: Pixels) -> bool:
        """Otherwise a long pause would outweigh the play."""
        if not self._thumbnails:
            return False
        seen = np.stack(self._thumbnails)
        red, green, blue = (np.maximum(seen, thumbnail) - np.minimum(seen, thumbnail) > _NOISE).T
        return bool((red | green | blue).sum(0).min() <= _MIN_CHANGE * len(thumbnail))

    def _thin(self) -> None:
        timed = sum(shot.time_s is not None for shot in self.shots) > MAX_SHOTS // 2
        crowd = [n for n, shot in enumerate(self.shots) if (shot.time_s is not None) == timed]
        self._stride[timed] *= 2
        for number in reversed(crowd[1::2]):
            del self.shots[number], self._thumbnails[number]
