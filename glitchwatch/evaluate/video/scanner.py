"""Runs one segment through every model and FFmpeg filter, with the code that `scan` uses."""

import time
from collections.abc import Sequence
from typing import Any

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import NS_PER_S, Frame, Pixels
from glitchwatch.core.incident import Incident
from glitchwatch.corpus.labels import Glitch
from glitchwatch.corpus.samples import to_jpeg
from glitchwatch.evaluate.video.ffmpeg_filters import FfmpegFilters
from glitchwatch.evaluate.video.models import Models
from glitchwatch.evaluate.video.segment import Detection, Segment
from glitchwatch.glitchify.temporal.history import has_moved, thumbnail
from glitchwatch.pipeline.steps import Step
from glitchwatch.runs.model import LoadedModel
from glitchwatch.runs.recorder import Origin, summary_fields
from glitchwatch.runs.run import Run
from glitchwatch.scanning.file import BlockingStream
from glitchwatch.store.record import Source

_SLICE_NS = NS_PER_S // 2
_JPEG_QUALITY = 90


class SegmentScanner:
    def __init__(self, models: Models) -> None:
        self.pictures: dict[str, bytes] = {}  # JPEGs, by the names that labels and detections give
        self.frames = 0
        self._setting = models.setting
        self._scans = {
            name: _ModelScan(name, model, self.pictures) for name, model in models.by_judge.items()
        }
        self._ffmpeg = FfmpegFilters()
        self._latest: Frame | None = None
        self._reference: Pixels | None = None
        self._moving_slices: set[int] = set()
        self._started_cpu_s = time.process_time()

    def add(self, frame: Frame) -> None:
        for scan in self._scans.values():
            scan.add(frame)
        self._ffmpeg.add(frame)
        if self._latest is None or frame.pixels is not self._latest.pixels:
            small = thumbnail(frame.rgb())
            if self._reference is None:
                self._reference = small
            elif has_moved(self._reference, small):
                self._reference = small
                self._moving_slices.add(frame.time_ns // _SLICE_NS)
        self._latest, self.frames = frame, self.frames + 1

    def keep_picture(self, name: str, picture: Pixels) -> str:
        self.pictures[name] = to_jpeg(picture, _JPEG_QUALITY)
        return name

    def finish(self) -> None:
        for scan in self._scans.values():
            scan.finish()

    def segment(
        self, glitches: Sequence[Glitch], other_cpu_s: float = 0.0, **fields: Any
    ) -> Segment:
        """What has been seen so far, which must be a frame or more."""
        assert self._latest
        # The last frame is on show for as long as the others were, on average.
        duration_s = self._latest.time_ns / NS_PER_S * self.frames / max(1, self.frames - 1)
        return Segment(
            setting=self._setting,
            size=self._latest.size,
            frames=self.frames,
            duration_s=round(duration_s, 3),
            moving_s=min(round(duration_s, 3), len(self._moving_slices) * _SLICE_NS / NS_PER_S),
            cpu_s=round(time.process_time() - self._started_cpu_s + other_cpu_s, 2),
            glitches=tuple(glitches),
            alarms={name: scan.detections() for name, scan in self._scans.items()}
            | self._ffmpeg.detections(),
            **fields,
        )


class _ModelScan:
    """One judge's scan. It never runs ahead of the examiner, to time when each incident came."""

    lost_frames = 0

    def __init__(self, judge: str, model: LoadedModel, pictures: dict[str, bytes]) -> None:
        self._judge, self._pictures = judge, pictures
        self._source_s = 0.0
        self._detections: dict[int, dict[str, Any]] = {}
        self._unsettled: dict[int, Incident] = {}
        run = Run("evaluate", model, None, lambda _event: None)
        self._silencer = run.silencer
        origin = Origin(Source(type="video", name=judge, stream=0))
        self._stream = BlockingStream(run, origin, self, max_in_flight=0)

    def add(self, frame: Frame) -> None:
        self._source_s = round(frame.time_s, 3)
        self._stream.feed(frame)
        self._check()

    def finish(self) -> None:
        self._stream.end()
        self._check()

    def detections(self) -> tuple[Detection, ...]:
        for number in list(self._unsettled):
            self._settle(number)
        return tuple(Detection(**fields) for fields in self._detections.values())

    def record(self, step: Step) -> None:
        pass

    def track(self, incidents: Sequence[Incident]) -> None:
        for incident in incidents:
            fields = self._detections.setdefault(incident.number, {"shown_s": self._source_s})
            fields |= summary_fields(incident)
            self._unsettled[incident.number] = incident
            if not incident.ongoing:
                self._settle(incident.number)

    def close(self) -> None:
        self._stream.close()

    def _check(self) -> None:
        if self._stream.failure:
            self.close()
            raise GlitchwatchError(f"The footage was not judged. {self._stream.failure}")

    def _settle(self, number: int) -> None:
        incident, stem = self._unsettled.pop(number), f"{self._judge}-{number}"
        if self._silencer.issue_of(None, incident):
            del self._detections[number]
            return
        for field, name, frame in (
            ("picture", f"{stem}.jpg", incident.worst),
            ("before", f"{stem}-before.jpg", incident.before),
        ):
            if frame:
                self._pictures[name] = to_jpeg(frame.rgb(), _JPEG_QUALITY)
                self._detections[number][field] = name
