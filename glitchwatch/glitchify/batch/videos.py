"""Paints a copy of a video, a frame at a time."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import closing

from glitchwatch.capture.files import Video
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import NS_PER_S, Frame, Pixels
from glitchwatch.glitchify.batch.folder import masks_for
from glitchwatch.glitchify.batch.job import Job
from glitchwatch.glitchify.batch.layers import Glitch, Layers, OtherFrame, paint_layers, result
from glitchwatch.glitchify.batch.manifest import Entry, Label, Sighting
from glitchwatch.glitchify.batch.second_frames import SecondFrames
from glitchwatch.glitchify.batch.video_writer import VideoWriter
from glitchwatch.glitchify.canvas import resized

_ROUNDING_S = 0.001  # Matroska keeps times in milliseconds


def paint_video(job: Job, on_progress: Callable[[float], None]) -> Entry:
    """A damaged video still gives its sound frames; the entry's `error` names the damage."""
    recipe, error, count = job.recipe, None, 0
    with Video(job.source) as video, closing(SecondFrames(job.source, recipe.preset)) as seconds:
        frames = _until(video.frames(), recipe.duration_s)
        first = next(frames)
        length_s = min(video.duration_s or math.inf, recipe.duration_s or math.inf)
        file, path = job.folder.create(job.stem, ".mp4")
        timeline = _Timeline(job, path, recipe.starts_s(video.duration_s))
        with file, VideoWriter(file, first.size, recipe.lossless) as writer:
            try:
                for frame in itertools.chain([first], frames):
                    picture, time_s = frame.rgb(), frame.time_ns / NS_PER_S
                    if frame.size != first.size:  # an MP4 track has one size
                        picture = resized(picture, first.size)
                    seconds.advance(picture)
                    painted = timeline.paint(picture, count, time_s, seconds.other)
                    writer.write(painted, frame.time_ns)
                    count += 1
                    on_progress(min(1, time_s / length_s))
            except GlitchwatchError as damage:
                error = str(damage)
    labels, warnings = timeline.finish()
    width, height = first.size
    source, preset, seed = str(job.source), recipe.preset, recipe.seed
    return Entry(source, path, width, height, count, preset, seed, labels, warnings, error)


def _until(frames: Iterator[Frame], duration_s: float | None) -> Iterator[Frame]:
    limit_ns = (duration_s or math.inf) * NS_PER_S
    return itertools.takewhile(lambda frame: frame.time_ns < limit_ns, frames)


class _Timeline:
    """Starts and ends glitches. A label covers only frames in a row in which its glitch shows."""

    def __init__(self, job: Job, path: str, starts_s: Iterator[float]) -> None:
        self._job, self._path, self._starts_s = job, path, starts_s
        self._next_s = next(starts_s)
        self._end_s = 0.0
        self._glitches: list[Glitch] = []
        self._anchor: Pixels | None = None
        self._open: dict[Glitch, tuple[float, list[Sighting]]] = {}
        self._labels: list[Label] = []
        self._warnings: list[str] = []

    def paint(self, picture: Pixels, index: int, time_s: float, other: OtherFrame) -> Pixels:
        layers: Layers = {}
        if time_s + _ROUNDING_S >= self._next_s:
            layers = self._start(picture, time_s, other)
        elif time_s + _ROUNDING_S < self._end_s and self._anchor is not None:
            layers = paint_layers(picture, self._glitches, self._job.recipe, other, self._anchor)
        self._close([glitch for glitch in self._open if glitch not in layers])
        masks = masks_for(self._path) / f"{index:06}" if self._job.recipe.masks else None
        for glitch, seen in self._job.folder.sightings(layers, masks, index, time_s).items():
            self._open.setdefault(glitch, (layers[glitch].severity, []))[1].append(seen)
        return result(picture, layers)

    def finish(self) -> tuple[tuple[Label, ...], tuple[str, ...]]:
        self._close(list(self._open))
        if self._anchor is None or (self._job.recipe.at_s and self._next_s < math.inf):
            self._warnings.append(f"It ends before {self._next_s:g} s. Give an earlier --at.")
        return tuple(sorted(self._labels, key=lambda label: label.start_s)), tuple(self._warnings)

    def _start(self, picture: Pixels, time_s: float, other: OtherFrame) -> Layers:
        while self._next_s <= time_s + _ROUNDING_S:
            self._next_s = next(self._starts_s, math.inf)
        layers = self._job.chooser.choose(picture, other)
        self._glitches, self._anchor = list(layers), picture
        self._end_s = time_s + self._job.recipe.lasts_s
        self._warnings += self._job.shortfall(layers, f"at {time_s:.2f} s")
        self._job.sheet.add(picture, layers, f"{self._path} at {time_s:.2f} s")
        return layers

    def _close(self, glitches: list[Glitch]) -> None:
        for glitch in glitches:
            self._labels.append(Label.of(glitch.kind, glitch.seed, *self._open.pop(glitch)))
