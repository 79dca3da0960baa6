"""What all the streams of one scan or one daemon share: detector, store and final account."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from glitchwatch.clips.clip import Clip, ClipError
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.finding import Detector, Finding
from glitchwatch.core.incident import Incident
from glitchwatch.issues import Issue
from glitchwatch.issues.quota import Quota
from glitchwatch.issues.signature import signature_in, signature_of
from glitchwatch.issues.sorter import Sorter
from glitchwatch.pipeline.steps import Step
from glitchwatch.profiles.profile import Profile
from glitchwatch.runs.events import Ended, Lost, Notice, Raised, Silenced, Tell
from glitchwatch.store.folders import Pending, Store, new_id, size_bytes
from glitchwatch.store.index import Saved
from glitchwatch.store.machine import this_system
from glitchwatch.store.record import IncidentRecord, ModelUsed, ProfileUsed, RunRecord, StreamRecord
from glitchwatch.store.rescans import Rescans
from glitchwatch.store.scrubber import without_credentials
from glitchwatch.store.shortfalls import losses

TOO_SLOW = "the disk is too slow"

_MOST_COMPLAINTS = 10  # of each sort; the final account still counts every case


@dataclass(frozen=True, slots=True)
class LoadedModel:
    detector: Detector
    used: ModelUsed
    provider: Callable[[], str]  # asked afresh each time, since a runtime can fall back
    profile: Profile = field(default_factory=Profile)  # which `detector` already honours
    profile_used: ProfileUsed | None = None
    caveats: tuple[str, ...] = ()  # what of the profile this model cannot honour
    passed_over: Callable[[], Sequence[str]] = tuple  # why part of its work has left the GPU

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
    incident: Incident | None  # None for a crash with no picture
    clip: Clip | None


@dataclass(frozen=True, slots=True)
class Extend:
    id: str
    end_s: float
    last_frame: int
    ongoing: bool


@dataclass(frozen=True, slots=True)
class Draft:
    """A pending incident of a live stream, whose frames exist nowhere else."""

    pending: Pending
    record: IncidentRecord
    incident: Incident


Job = Pending | Draft | Publish | Extend


def now() -> datetime:
    return datetime.now().astimezone()


def explain(error: Exception) -> str:
    if isinstance(error, GlitchwatchError):
        return str(error).rstrip(".")
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    return getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"[:300].rstrip(".")


class Run:
    def __init__(
        self,
        command: str,
        model: LoadedModel,
        store: Store | None,
        tell: Tell,
        dismissals: Store | None = None,
    ) -> None:
        """With no store, nothing is written, and `dismissals` may say what is silenced."""
        self.command, self.model, self.store, self.tell = command, model, store, tell
        self.started = now()
        self.id = new_id(self.started)
        self.found = self.saved = self.saved_bytes = self.messages_refused = 0
        self.silenced: Counter[str] = Counter()  # by dismissed issue; `found` leaves them out
        self._sorter = Sorter(known) if (known := store or dismissals) else None
        self._quota = Quota(store) if store else None
        self._rescans = Rescans(store) if store else None
        self.seen_before: dict[str, str] = {}  # the id that an earlier scan gave each
        self._told_of_pruning = False
        self._disk_complaints: set[str] = set()  # since an incident was last saved
        self._unwritten_ends: dict[str, Extend] = {}
        self._held: dict[str, Pending] = {}  # those that seem dismissed, and have not been told
        self._silenced_by: dict[str, str] = {}
        self._lock = threading.Lock()
        self._complaints: set[str] = set()
        self._complaint_counts: Counter[str] = Counter()

    def begin(self) -> None:
        with suppress(OSError):  # its first incident, or its end, tells of a disk that has failed
            if self.store:
                self.store.begin_run(self.account([]))

    def count_incident(self, silenced_by: str | None = None) -> None:
        with self._lock:
            if silenced_by:
                self.silenced[silenced_by] += 1
            else:
                self.found += 1

    def announce(self, pending: Pending, incident: Incident) -> bool:
        """Count and tell a new incident. False if it seems dismissed: publishing settles that."""
        if self.seems_dismissed(pending.game, incident):
            with self._lock:
                self._held[pending.id] = pending
            return False
        self.count_incident()
        self.tell(pending)
        return True

    def seems_dismissed(self, game: str | None, incident: Incident) -> str | None:
        return self._sorter.seems_dismissed(game, incident) if self._sorter else None

    def silencer_of(self, record: IncidentRecord) -> str | None:
        return self._sorter.silencer_of(record) if self._sorter else None

    def silenced_by(self, id_: str) -> str | None:
        """The dismissed issue that this incident was saved under, with no announcement."""
        return self._silenced_by.get(id_)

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
            if isinstance(job, Extend):
                return self._extend(self.store, job)
            if isinstance(job, Draft):
                self.store.announce(
                    job.pending, (_completed(job.record, job.incident), job.incident)
                )
            else:
                self.store.announce(job)
        except Exception as error:  # noqa: BLE001 - the disk's, FFmpeg's or OpenCV's
            self.give_up(job, explain(error))
        return None

    def give_up(self, job: Job, cause: str) -> None:
        assert self.store
        text = (
            f"Incidents are not being saved in {self.store.out}: {cause}. Check that disk and "
            "folder. Detection goes on, and each new incident is tried."
        )
        self.complain("disk", text)
        if cause != TOO_SLOW:  # a slow disk saves all the while, so no save shows that it is well
            self._disk_complaints.add(text)
        if isinstance(job, Publish):
            self._stop_holding(job.record.id)
            self.tell(Lost(job.record.id))

    def account(self, streams: list[StreamRecord]) -> RunRecord:
        """So far. From any thread."""
        silenced = dict(self.silenced)
        return RunRecord(
            id=self.id,
            command=self.command,
            started=self.started,
            ended=now(),
            streams=streams,
            incidents=self.found,
            incidents_unsaved=max(0, self.found - self.saved) if self.store else 0,
            incidents_silenced=sum(silenced.values()),
            silenced=silenced,
            seen_before=sorted(set(self.seen_before.copy().values())),
            messages_refused=self.messages_refused,
            model=self.model.used,
            provider=self.model.provider(),
            profile=self.model.profile_used,
        )

    def finish(
        self, streams: list[StreamRecord], judge: Callable[[RunRecord], list[str]] = losses
    ) -> RunRecord:
        """`judge` gives the reasons why it cannot be called clean."""
        for id_ in list(self._held):  # a hurried stop never settled them
            self._stop_holding(id_)
        self._retry_ends()
        record = self.account(streams)
        record = record.model_copy(update={"shortfalls": judge(record)})
        try:
            if self.store:
                self.store.save_run(record)
        except OSError as error:
            self.complain("run", f"The summary of this run was not saved: {explain(error)}.")
        return record

    def _publish(self, store: Store, job: Publish) -> Saved:
        assert self._sorter and self._rescans
        record, raised = _completed(job.record, job.incident), None
        if saved := self._rescans.earlier(record):
            store.withdraw(record.id)
            self.seen_before[record.id] = saved.record.id
            end = record.end_s, record.last_frame, record.ongoing
            saved = self._update_end(store, Extend(record.id, *end)) or saved
        else:
            saved, raised = self._sorter.release(self._draft(store, record, job))
            self._rescans.add(saved)
            self.saved_bytes += size_bytes(saved.folder)
        if issue := self._sorter.silencer_of(saved.record):
            self._silence(Silenced(record.id, record.kind, issue))
        else:
            self._stop_holding(record.id)
            self._tell_saved(saved, raised)
        for problem in self._sorter.problems:
            self.complain("issue", problem)
        self._resume(store)
        self._keep_quota(store)
        return saved

    def _tell_saved(self, saved: Saved, raised: Issue | None) -> None:
        with self._lock:
            self.saved += 1
        self.tell(saved)
        if raised:
            self.tell(Raised(raised, saved))

    def _extend(self, store: Store, job: Extend) -> Saved | None:
        assert self._sorter
        self._unwritten_ends[job.id] = job  # or an outage would leave it going on for ever
        saved = self._update_end(store, job)
        self._unwritten_ends.pop(job.id, None)
        if saved and job.id in self._silenced_by and job.id not in self.seen_before:
            saved, raised = self._sorter.sort_again(saved)
            if not self._sorter.silencer_of(saved.record):
                self._stop_silencing(job.id)
                self._tell_saved(saved, raised)
        if saved and not job.ongoing and job.id not in self._silenced_by:
            self._sorter.note_end(saved.record)
            self.tell(Ended(saved))
        return saved

    def _update_end(self, store: Store, job: Extend) -> Saved | None:
        """A second scan that is interrupted must not shorten what the first one saw."""
        if job.id not in self.seen_before:
            return store.update_end(job.id, job.end_s, job.last_frame, job.ongoing)
        end = {"end_s": job.end_s, "last_frame": job.last_frame, "ongoing": job.ongoing}
        return store.edit(
            self.seen_before[job.id], lambda old: end if job.end_s > old.end_s else {}
        )

    def _retry_ends(self) -> None:
        for job in list(self._unwritten_ends.values()):
            self.carry_out(job)

    def _resume(self, store: Store) -> None:
        """If an outage has just ended, say so, and let the next one be told too."""
        with self._lock:
            told = self._disk_complaints & self._complaints
            self._complaints -= told
            self._disk_complaints = set()
        if told:
            self.tell(Notice(f"Incidents are being saved in {store.out} again."))
        self._retry_ends()

    def _keep_quota(self, store: Store) -> None:
        if not (self._quota and (pruning := self._quota.keep())):
            return
        over = f"{store.out} has reached its quota of {store.quota_bytes / 1e6:,g} MB"
        if pruning.used_bytes > store.quota_bytes:
            self.complain(
                "quota",
                f"{over}, and nothing more may be removed. Incidents are still saved. "
                "Raise --quota, or delete incident folders.",
            )
        elif pruning.freed_bytes and not self._told_of_pruning:
            self._told_of_pruning = True
            self.tell(Notice(f"{over}, so surplus clips of repeated issues are being removed."))

    def _draft(self, store: Store, record: IncidentRecord, job: Publish) -> IncidentRecord:
        try:
            store.draft(record, job.incident, job.clip)
        except ClipError as error:  # the pictures and the record are still worth having
            text = f"Incident {record.id} has pictures but no clip: {error}."
            self.complain("clip", f"{text} Run `glitchwatch doctor`.")
            record = record.without_clip()
            store.draft(record, job.incident, None)
        return record

    def _silence(self, event: Silenced) -> None:
        with self._lock:
            if not self._held.pop(event.id, None):
                self.found -= 1
            self.silenced[event.issue] += 1
            self._silenced_by[event.id] = event.issue
        self.tell(event)

    def _stop_silencing(self, id_: str) -> None:
        with self._lock:
            self.silenced -= Counter([self._silenced_by.pop(id_)])
            self.found += 1

    def _stop_holding(self, id_: str) -> None:
        """What began like a dismissed issue has turned out to be something else."""
        with self._lock:
            pending = self._held.pop(id_, None)
        if pending:
            self.count_incident()
            self.tell(pending)


def _completed(record: IncidentRecord, incident: Incident | None) -> IncidentRecord:
    system = this_system().model_copy(update=record.system.model_dump(exclude_none=True))
    signature = (incident and signature_of(incident)) or signature_in(record)
    # Only this process knows the credentials in the game's command line and environment.
    markers = [m.model_validate(without_credentials(m.model_dump())) for m in record.markers]
    said = {"context": without_credentials(record.context), "markers": markers}
    return record.model_copy(update={"system": system, "signature": signature, **said})
