"""Puts a file through the pipeline. Unlike the daemon, it waits, and so drops nothing."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from glitchwatch.capture.files.search import Video, is_video, read_picture, stamp_of
from glitchwatch.capture.files.video import Rereader
from glitchwatch.clips.ring import Ring
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.incident import Incident, Moment
from glitchwatch.detectors.still.ensemble import BATCH
from glitchwatch.pipeline.pipeline import Pipeline
from glitchwatch.pipeline.steps import Routing, Step
from glitchwatch.runs.events import Notice
from glitchwatch.runs.recorder import Origin, Recorder, headline
from glitchwatch.runs.run import Extend, Publish, Run, explain
from glitchwatch.scan.late_ring import LateRing
from glitchwatch.store.index import Saved
from glitchwatch.store.record import Source, StreamRecord
from glitchwatch.store.shortfalls import lack_of_play

_AHEAD_BYTES = 64 << 20  # of decoded frames: enough to keep busy while the model is waited for
_AHEAD_FRAMES = 16

Progress = Callable[[float], bool]
"""Is told the share of the file that is done. Returns False to stop the scan."""


@dataclass(frozen=True, slots=True)
class ScanResult:
    path: Path
    score: float  # the highest of any frame or incident
    incidents: list[dict[str, Any]]
    account: StreamRecord
    error: str | None = None  # with one, the rest describes only the part that was read

    def to_fields(self) -> dict[str, Any]:
        head: dict[str, Any] = {"path": str(self.path)}
        if self.error:
            head["error"] = self.error
        if self.incidents or not self.error:  # only a sound input can be called clean
            head["glitch"] = bool(self.incidents)
        elif not self.account.frames:
            return head
        return head | {
            "score": round(self.score, 4),
            "incidents": self.incidents,
            "duration_s": self.account.duration_s,
            "frames": self.account.frames,
            "frames_examined": self.account.frames_examined,
        }


def source_of(path: Path, number: int) -> Source:
    kind = "video" if is_video(path) else "screenshot"
    name = str(path.absolute())
    return Source(type=kind, name=name, stream=number, stamp=stamp_of(path))


def scan_file(
    run: Run,
    path: Path,
    number: int,
    game: str | None,
    build: str | None,
    progress: Progress,
    fps: float | None = None,
) -> ScanResult:
    origin = Origin(source_of(path, number), game, build)
    kind = origin.source.type
    scan, problem = Scan(run, origin), None
    try:
        if kind == "video":
            with Video(path, fps) as video, closing(_read_ahead(video.frames())) as frames:
                scan = _VideoScan(run, origin, video)
                scan.read(frames, video.duration_s, progress)
        else:
            scan.read([Frame(read_picture(path), 0, 0)], None, progress)
    except GlitchwatchError as error:
        problem = str(error)
    except MemoryError:
        problem = f"Cannot read {path}: there is not enough memory. Free some, or scale it down."
    except Exception as error:  # noqa: BLE001 - a crash would exit 1, which means "glitches found"
        problem = f"Cannot read {path}: {explain(error)}. Convert it to MP4 or PNG."
    incidents = scan.finish()
    problem = problem or (scan.problem and f"{path} was not fully examined: {scan.problem}.")
    account = origin.account(scan.pipeline.coverage)
    if kind == "video" and not (problem or incidents) and (lack := lack_of_play([account])):
        problem = f"{path} cannot be called clean. {lack}"
    account = account.model_copy(update={"error": problem})
    return ScanResult(path, scan.score, incidents, account, problem)


class Scan:
    def __init__(self, run: Run, origin: Origin) -> None:
        self.pipeline = Pipeline(run.model.profile, origin.source.type)
        self.score = 0.0
        self.problem: str | None = None
        self._run = run
        self._recorder = Recorder(run, origin) if run.store else None
        self._name = origin.source.name
        self._has_clips = origin.source.type != "screenshot"
        self._waiting: list[Step] = []
        self._incidents: dict[int, dict[str, Any]] = {}
        self._game = origin.game
        self._silenced_by: dict[int, str | None] = {}  # the dismissed issue, for each incident
        self._numbers: dict[str, int] = {}  # of the published incidents, by id

    def read(self, frames: Iterable[Frame], duration_s: float | None, progress: Progress) -> None:
        for frame in frames:
            self._route(self.pipeline.admit(frame))
            done = min(1.0, frame.time_ns / NS_PER_S / duration_s) if duration_s else 0.0
            if not progress(done):
                self.problem = "the scan was interrupted"
            if self.problem:
                return

    def finish(self) -> list[dict[str, Any]]:
        self._route(self.pipeline.last_call())
        self._examine()
        self._track(self.pipeline.finish())
        self._save(stream_ended=True)
        self.pipeline.coverage.unrecorded = self._recorder.failures if self._recorder else 0
        for issue in () if self._recorder else self._silenced_by.values():
            self._run.count_incident(issue)
        heard = [found for n, found in self._incidents.items() if not self._silenced_by.get(n)]
        return sorted(heard, key=lambda found: found["start_s"])

    def _route(self, routing: Routing) -> None:
        self._waiting += routing.examine
        for warning in routing.warnings:
            self._run.tell(Notice(f"{self._name}: {warning}", problem=True))
        if self._recorder and self._has_clips:
            for step in routing.record:
                self._record(self._recorder, step)
        if len(self._waiting) >= BATCH:
            self._examine()
            self._save(stream_ended=False)

    def _record(self, recorder: Recorder, step: Step) -> None:
        recorder.record(step)

    def _findings(self, steps: list[Step]) -> list[Finding | None]:
        return self._run.model.examine(steps)

    def _examine(self) -> None:
        steps, self._waiting = self._waiting, []
        try:
            findings = self._findings(steps)
        except Exception as error:  # noqa: BLE001 - the detector's boundary
            self.problem = f"the detector failed ({explain(error)}). Run `glitchwatch doctor`"
            findings = [None] * len(steps)
        for step, finding in zip(steps, findings, strict=True):
            self.score = max(self.score, finding.score if finding else 0.0)
            self._track(self.pipeline.conclude(step, finding))

    def _track(self, incidents: list[Incident]) -> None:
        for incident in incidents:
            self.score = max(self.score, incident.score)
            if self._recorder:
                self._recorder.track(incident)
            else:
                self._silenced_by[incident.number] = self._run.seems_dismissed(self._game, incident)
            self._incidents.setdefault(incident.number, {}).update(headline(incident))

    def _save(self, stream_ended: bool) -> None:
        for job in self._recorder.due(stream_ended) if self._recorder else ():
            saved = self._run.carry_out(job)
            if isinstance(job, Publish) and job.incident:
                self._numbers[job.record.id] = job.incident.number
                self._note_fate(job.record.id, saved)
            elif isinstance(job, Extend):
                self._note_fate(job.id, saved)

    def _note_fate(self, id_: str, saved: Saved | None) -> None:
        number = self._numbers[id_]
        self._silenced_by[number] = self._run.silenced_by(id_)
        if saved:
            self._incidents[number] |= {"folder": str(saved.folder), "issue": saved.record.issue}


class _VideoScan(Scan):
    """Does the same in the same order, with the model on a thread and clips made on demand."""

    def __init__(self, run: Run, origin: Origin, video: Video) -> None:
        super().__init__(run, origin)
        self._examiner = ThreadPoolExecutor(1, "examine")
        self._begun: dict[Step, Future[list[Finding | None]]] = {}
        self._gains_by_batches = run.model.provider() != "cpu"
        self._rereader = Rereader(video)
        self._late = LateRing(self._rereader, run.model.profile.clips)
        self._starts_ns: dict[int, int] = {}  # of the incidents that await their clips

    def finish(self) -> list[dict[str, Any]]:
        with self._examiner, closing(self._rereader):
            return super().finish()

    def _route(self, routing: Routing) -> None:
        for step in () if self._gains_by_batches else routing.examine:
            self._begun[step] = self._examiner.submit(self._run.model.examine, [step])
        super()._route(routing)

    def _findings(self, steps: list[Step]) -> list[Finding | None]:
        if self._gains_by_batches:
            return super()._findings(steps)
        futures = [self._begun.pop(step) for step in steps]
        return [finding for future in futures for finding in future.result()]

    def _record(self, recorder: Recorder, step: Step) -> None:
        if step.frame:
            self._late.note(Moment.of(step.frame))
        recorder.record(replace(step, frame=None))

    def _track(self, incidents: list[Incident]) -> None:
        for incident in incidents:
            if incident.number in self._starts_ns or incident.number not in self._incidents:
                self._starts_ns[incident.number] = incident.start.time_ns
        super()._track(incidents)

    def _save(self, stream_ended: bool) -> None:
        if self._recorder and self._starts_ns:
            self._fill_ring(self._recorder)
        super()._save(stream_ended)
        for number in self._silenced_by.keys() & self._starts_ns:  # published, or silenced
            del self._starts_ns[number]

    def _fill_ring(self, recorder: Recorder) -> None:
        try:
            self._late.fill(min(self._starts_ns.values()))
        except Exception as error:  # noqa: BLE001 - the file's, FFmpeg's or OpenCV's
            recorder.failures += 1
            recorder.ring = Ring()  # no clip, rather than one that stops short of its glitch
            self._run.complain("encoder", f"A clip cannot be made: {explain(error)}.")
        else:
            recorder.ring = self._late.ring


def _read_ahead(frames: Iterator[Frame]) -> Generator[Frame, None, None]:
    """Decodes on another thread. Close it before the video."""
    reader = ThreadPoolExecutor(1, "decode")
    try:
        coming = deque([reader.submit(next, frames, None)])
        while frame := coming.popleft().result():
            room = min(_AHEAD_FRAMES, max(1, _AHEAD_BYTES // frame.pixels.nbytes))
            coming.extend(reader.submit(next, frames, None) for _ in range(room - len(coming)))
            yield frame
    finally:
        reader.shutdown(cancel_futures=True)
