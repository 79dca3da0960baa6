"""Paints a copy of a video, a frame at a time."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import closing

from glitchwatch.capture.files.search import Video
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.glitchify.batch.job import Job
from glitchwatch.glitchify.batch.manifest import Entry
from glitchwatch.glitchify.batch.second_frames import SecondFrames
from glitchwatch.glitchify.batch.timeline import Timeline
from glitchwatch.glitchify.batch.video_writer import VideoWriter
from glitchwatch.glitchify.canvas import resized


def paint_video(job: Job, on_progress: Callable[[float], None]) -> Entry:
    """A damaged video still gives its readable frames; the entry's `error` names the damage."""
    options, error, count = job.options, None, 0
    with Video(job.source) as video, closing(SecondFrames(job.source, options.preset)) as seconds:
        frames = _until(video.frames(), options.duration_s)
        first = next(frames)
        length_s = min(video.duration_s or math.inf, options.duration_s or math.inf)
        file, path = job.folder.create(job.stem, ".mp4")
        timeline = Timeline(job, path, options.starts_s(video.duration_s, job.rng), length_s)
        with file, VideoWriter(file, first.size, options.lossless) as writer:
            try:
                for frame in itertools.chain([first], frames):
                    picture, time_s = frame.rgb(), frame.time_ns / NS_PER_S
                    if frame.size != first.size:  # an MP4 track has one size
                        picture = resized(picture, first.size)
                    seconds.advance(picture)
                    painted = timeline.paint(picture, count, time_s, seconds.other)
                    if painted is not None:
                        writer.write(painted, frame.time_ns)
                        count += 1
                    on_progress(min(1, time_s / length_s))
            except GlitchwatchError as damage:
                error = str(damage)
    labels, warnings = timeline.finish()
    width, height = first.size
    source, preset, seed = str(job.source), options.preset, options.seed
    return Entry(source, path, width, height, count, preset, seed, labels, warnings, error)


def _until(frames: Iterator[Frame], duration_s: float | None) -> Iterator[Frame]:
    limit_ns = (duration_s or math.inf) * NS_PER_S
    return itertools.takewhile(lambda frame: frame.time_ns < limit_ns, frames)
