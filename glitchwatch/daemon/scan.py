"""Puts a file through the pipeline. Unlike the daemon, it waits, and so drops nothing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from glitchwatch.capture.files import Video, is_video, read_picture
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.incident import Incident
from glitchwatch.core.pipeline import Pipeline, Routing, Step
from glitchwatch.daemon.events import Notice
from glitchwatch.daemon.recorder import Origin, Recorder, headline
from glitchwatch.daemon.run import Publish, Run, explain
from glitchwatch.detectors.ensemble import BATCH
from glitchwatch.store.record import Source, StreamRecord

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
        if self.error:
            return {"path": str(self.path), "error": self.error}
        return {
            "path": str(self.path),
            "glitch": bool(self.incidents),
            "score": round(self.score, 4),
            "incidents": self.incidents,
            "duration_s": self.account.duration_s,
            "frames": self.account.frames,
            "frames_examined": self.account.frames_examined,
        }


def scan_file(
    run: Run, path: Path, number: int, game: str | None, build: str | None, progress: Progress
) -> ScanResult:
    kind = "video" if is_video(path) else "screenshot"
    origin = Origin(Source(type=kind, name=str(path.absolute()), stream=number), game, build)
    scan, problem = Scan(run, origin), None
    try:
        if kind == "video":
            with Video(path) as video:
                scan.read(video.frames(), video.duration_s, progress)
        else:
            scan.read([Frame(read_picture(path), 0, 0)], None, progress)
    except GlitchwatchError as error:
        problem = str(error)
    except Exception as error:  # noqa: BLE001 - a crash would exit 1, which means "glitches found"
        problem = f"Cannot read {path}: {explain(error)}. Convert it to MP4 or PNG."
    incidents = scan.finish()
    problem = problem or (scan.problem and f"{path} was not fully examined: {scan.problem}.")
    return ScanResult(path, scan.score, incidents, origin.account(scan.pipeline.coverage), problem)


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
                self._recorder.record(step)
        if len(self._waiting) >= BATCH:
            self._examine()
            self._save(stream_ended=False)

    def _examine(self) -> None:
        steps, self._waiting = self._waiting, []
        try:
            findings = self._run.model.examine(steps)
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
                self._silenced_by[job.incident.number] = self._run.silenced_by(job.record.id)
                if saved:
                    places = {"folder": str(saved.folder), "issue": saved.record.issue}
                    self._incidents[job.incident.number] |= places
