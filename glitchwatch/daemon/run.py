"""What all the streams of one scan or one daemon share: detector, store and final account."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.finding import Detector, Finding
from glitchwatch.core.incident import Incident
from glitchwatch.core.pipeline import Step
from glitchwatch.core.profile import Profile
from glitchwatch.daemon.events import Ended, Lost, Notice, Tell
from glitchwatch.store.clip import Clip, ClipError
from glitchwatch.store.folders import Pending, Store, new_id, size_bytes
from glitchwatch.store.index import Saved
from glitchwatch.store.record import IncidentRecord, ModelUsed, ProfileUsed, RunRecord, StreamRecord
from glitchwatch.store.system import this_system

_MOST_COMPLAINTS = 10  # of each sort; the final account still counts every case


@dataclass(frozen=True, slots=True)
class LoadedModel:
    detector: Detector
    used: ModelUsed
    provider: Callable[[], str]  # asked afresh each time, since a runtime can fall back
    profile: Profile = field(default_factory=Profile)  # which `detector` already honours
    profile_used: ProfileUsed | None = None
    caveats: tuple[str, ...] = ()  # what of the profile this model cannot honour

    def examine(self, steps: Sequence[Step]) -> list[Finding | None]:
        """A finding for each step that has a frame."""
        pictures = [step.frame.rgb() for step in steps if step.frame]
        findings = self.detector.examine(pictures) if pictures else []
        if len(findings) != len(pictures):
            raise ValueError(f"it gave {len(findings)} findings for {len(pictures)} frames")
        remaining = iter(findings)
        return [next(remaining) if step.frame else None for step in steps]


@dataclass(frozen=True, slots=True)
class Publish:
    record: IncidentRecord  # with as much of `system` as the sender gave
    incident: Incident
    clip: Clip | None


@dataclass(frozen=True, slots=True)
class Extend:
    id: str
    end_s: float
    last_frame: int
    ongoing: bool


Job = Pending | Publish | Extend


def now() -> datetime:
    return datetime.now().astimezone()


def explain(error: Exception) -> str:
    if isinstance(error, GlitchwatchError):
        return str(error).rstrip(".")
    return getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"[:300].rstrip(".")


class Run:
    def __init__(self, command: str, model: LoadedModel, store: Store | None, tell: Tell) -> None:
        """With no store, nothing is written."""
        self.command, self.model, self.store, self.tell = command, model, store, tell
        self.started = now()
        self.id = new_id(self.started)
        self.found = self.saved = self.saved_bytes = self.messages_refused = 0
        self._lock = threading.Lock()
        self._complaints: set[str] = set()
        self._complaint_counts: Counter[str] = Counter()

    def count_incident(self) -> None:
        with self._lock:
            self.found += 1

    def complain(self, sort: str, text: str) -> None:
        """Tell of a problem once, however often it happens."""
        with self._lock:
            if text in self._complaints or self._complaint_counts[sort] >= _MOST_COMPLAINTS:
                return
            self._complaints.add(text)
            self._complaint_counts[sort] += 1
        self.tell(Notice(text, problem=True))

    def carry_out(self, job: Job) -> Saved | None:
        """Do a job on the disk. A failure is told, not raised: the next one may succeed."""
        assert self.store
        try:
            if isinstance(job, Publish):
                return self._publish(self.store, job)
            if isinstance(job, Pending):
                self.store.announce(job)
            else:
                saved = self.store.update_end(job.id, job.end_s, job.last_frame, job.ongoing)
                if saved and not job.ongoing:
                    self.tell(Ended(saved))
        except Exception as error:  # noqa: BLE001 - the disk's, FFmpeg's or OpenCV's
            self.give_up(job, explain(error))
        return None

    def give_up(self, job: Job, cause: str) -> None:
        assert self.store
        self.complain(
            "disk",
            f"Incidents are not being saved in {self.store.out}: {cause}. Check that disk and "
            "folder. Detection goes on, and each new incident is tried.",
        )
        if isinstance(job, Publish):
            self.tell(Lost(job.record.id))

    def finish(self, streams: list[StreamRecord]) -> RunRecord:
        record = RunRecord(
            id=self.id,
            command=self.command,
            started=self.started,
            ended=now(),
            streams=streams,
            incidents=self.found,
            incidents_unsaved=self.found - self.saved if self.store else 0,
            messages_refused=self.messages_refused,
            model=self.model.used,
            provider=self.model.provider(),
            profile=self.model.profile_used,
        )
        try:
            if self.store:
                self.store.save_run(record)
        except OSError as error:
            self.complain("run", f"The summary of this run was not saved: {explain(error)}.")
        return record

    def _publish(self, store: Store, job: Publish) -> Saved:
        system = this_system().model_copy(update=job.record.system.model_dump(exclude_none=True))
        record = job.record.model_copy(update={"system": system})
        try:
            saved = store.publish(record, job.incident, job.clip)
        except ClipError as error:  # the pictures and the record are still worth having
            text = f"Incident {record.id} has pictures but no clip: {error}."
            self.complain("clip", f"{text} Run `glitchwatch doctor`.")
            saved = store.publish(record.without_clip(), job.incident, None)
        self.saved += 1
        self.saved_bytes += size_bytes(saved.folder)
        self.tell(saved)
        return saved
