"""Shows `calibrate` the frames and incidents of a file or a live stream, and saves none."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from glitchwatch.calibrate.footage import Footage
from glitchwatch.capture.files.search import Video, is_video, read_picture
from glitchwatch.core.frame import Frame
from glitchwatch.core.incident import Incident
from glitchwatch.core.kinds import REPORT
from glitchwatch.daemon.stream import LiveStream
from glitchwatch.pipeline.steps import Step
from glitchwatch.runs.examiner import Examiner
from glitchwatch.runs.jobs import Job
from glitchwatch.runs.recorder import Origin, Recorder
from glitchwatch.runs.run import Run
from glitchwatch.scanning.file import BlockingStream, source_of


class _Learner:
    """An `IncidentSink`."""

    lost_frames = 0

    def __init__(self, footage: Footage, source: str, is_timed: bool = True) -> None:
        self.source, self._footage, self._is_timed = source, footage, is_timed
        self._ongoing: dict[int, Incident] = {}

    def record(self, step: Step) -> None:
        if step.frame:
            self._footage.add_frame(self.source, step.frame, self._is_timed)

    def track(self, incidents: Sequence[Incident]) -> None:
        for incident in incidents:
            if incident.kind != REPORT:  # the game itself calls that a bug
                self._ongoing[incident.number] = incident
                if not incident.ongoing:
                    self._learn(incident.number)

    def close(self) -> None:
        for number in list(self._ongoing):
            self._learn(number)

    def _learn(self, number: int) -> None:
        self._footage.add_incident(self.source, self._ongoing.pop(number), self._is_timed)


def read_file(
    run: Run, footage: Footage, path: Path, on_failure: Callable[[str], None]
) -> Iterator[float]:
    """Yields the share of the file that is done."""
    with ExitStack() as opened:
        video = opened.enter_context(Video(path)) if is_video(path) else None
        frames = video.frames() if video else [Frame(read_picture(path), 0, 0)]
        learner, origin = _Learner(footage, str(path), bool(video)), Origin(source_of(path, 0))
        stream = opened.enter_context(closing(BlockingStream(run, origin, learner)))
        try:
            for frame in frames:
                stream.feed(frame)
                if video and video.duration_s:
                    yield min(1.0, frame.time_s / video.duration_s)
        finally:
            stream.end()
    if stream.failure:
        on_failure(stream.failure)


class LearningStream(LiveStream):
    def __init__(
        self,
        footage: Footage,
        on_failure: Callable[[str], None],
        run: Run,
        origin: Origin,
        examiner: Examiner,
        save: Callable[[Job], None],
    ) -> None:
        learner, self._on_failure = _Learner(footage, ""), on_failure
        super().__init__(run, origin, examiner, save, _LearningRecorder(run, origin, learner))
        learner.source = self.label

    def on_failure(self, text: str) -> None:
        self._on_failure(text)


class _LearningRecorder(Recorder):
    """Makes no clips."""

    def __init__(self, run: Run, origin: Origin, learner: _Learner) -> None:
        super().__init__(run, origin)
        self._learner = learner

    def record(self, step: Step) -> None:
        self._learner.record(step)

    def track(self, incident: Incident) -> None:
        self._learner.track([incident])

    def due(self, stream_ended: bool = False) -> list[Job]:
        if stream_ended:
            self._learner.close()
        return []
