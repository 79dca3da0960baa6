"""Saves a run's incidents, gives each its issue, and keeps the quota."""

from glitchwatch.clips.clip import ClipError
from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.core.incident import Incident
from glitchwatch.issues import Issue
from glitchwatch.issues.assigner import IssueAssigner
from glitchwatch.issues.quota import Quota
from glitchwatch.issues.signature import quick_signature_of, signature_in, signature_of
from glitchwatch.runs import attachments
from glitchwatch.runs.events import Ended, IssueRaised, Lost, Notice, Silenced, Tell
from glitchwatch.runs.jobs import Attach, Draft, Extend, Job, Publish
from glitchwatch.runs.problems import Problems
from glitchwatch.runs.tally import Tally
from glitchwatch.store.folders import Store, size_bytes
from glitchwatch.store.index import Saved
from glitchwatch.store.machine import this_system
from glitchwatch.store.record import FILES_ZIP, AttachedFile, IncidentRecord, Signature
from glitchwatch.store.rescans import Rescans
from glitchwatch.store.scrubber import without_credentials
from glitchwatch.store.timeline import Timeline

TOO_SLOW = "the disk is too slow"


class Saver:
    """One thread at a time may `save`."""

    def __init__(
        self, store: Store, assigner: IssueAssigner, tally: Tally, problems: Problems, tell: Tell
    ) -> None:
        self._store, self._assigner, self._tally = store, assigner, tally
        self._problems, self._tell = problems, tell
        self._quota, self._rescans = Quota(store), Rescans(store)
        self._has_told_of_pruning = False
        self._disk_problems: set[str] = set()  # since an incident was last saved
        self._unwritten_ends: dict[str, Extend] = {}
        self._attached: dict[str, list[AttachedFile]] = {}  # of pending incidents

    def save(self, job: Job) -> Saved | None:
        """A failure is told, not raised: the next job may succeed."""
        try:
            if isinstance(job, Publish):
                return self._publish(job)
            if isinstance(job, Extend):
                return self._extend(job)
            if isinstance(job, Attach):
                self._attach(job)
            elif isinstance(job, Draft):
                record = _completed(job.record, quick_signature_of(job.incident))
                self._store.announce(job.pending, (record, job.incident))
            else:
                self._store.announce(job)
        except Exception as error:  # noqa: BLE001 - the disk's, FFmpeg's or OpenCV's
            self.give_up(job, explain(error))
        return None

    def give_up(self, job: Job, cause: str) -> None:
        text = (
            f"Incidents are not being saved in {self._store.out}: {cause}. Check that disk and "
            "folder. Detection goes on, and each new incident is tried."
        )
        self._problems.report("disk", text)
        if cause != TOO_SLOW:  # a slow disk still saves, so a save does not mean that it is well
            self._disk_problems.add(text)
        if isinstance(job, Publish):
            self._attached.pop(job.record.id, None)
            self._tally.release(job.record.id)
            self._tell(Lost(job.record.id))

    def retry_ends(self) -> None:
        for job in list(self._unwritten_ends.values()):
            self.save(job)

    def _attach(self, job: Attach) -> None:
        files = attachments.pack(job.wanted, self._store.draft_folder(job.id) / FILES_ZIP)
        self._attached[job.id] = files
        for file in (file for file in files if file.problem):
            text = f"The file {file.name} was not copied into an incident: {file.problem}."
            self._problems.report("attach", f"{text} Check [attach] in the --profile.")

    def _publish(self, job: Publish) -> Saved:
        record, raised = _completed(job.record, self._signature_of(job.incident)), None
        record = record.model_copy(update={"files": self._attached.pop(record.id, [])})
        if saved := self._rescans.earlier(record):
            self._store.withdraw(record.id)
            self._tally.seen_before[record.id] = saved.record.id
            end = Extend(record.id, record.end_s, record.last_frame, record.ongoing)
            saved = self._update_end(end) or saved
        else:
            saved, raised = self._assigner.release(self._draft(record, job))
            self._rescans.add(saved)
            self._tally.saved_bytes += size_bytes(saved.folder)
        if issue := self._assigner.silencer_of(saved.record):
            self._tally.silence(Silenced(record.id, record.kind, issue))
        else:
            self._tally.release(record.id)
            self._tell_saved(saved, raised)
        for problem in self._assigner.problems:
            self._problems.report("issue", problem)
        self._resume()
        self._keep_quota()
        return saved

    def _signature_of(self, incident: Incident | None) -> Signature | None:
        if incident is None:
            return None
        try:
            return signature_of(incident)
        except GlitchwatchError as error:  # the incident is still worth having
            self._problems.report("backbone", f"Incidents are grouped less exactly: {error}")
            return quick_signature_of(incident)

    def _tell_saved(self, saved: Saved, raised: Issue | None) -> None:
        self._tally.saved += 1
        self._tell(saved)
        if raised:
            self._tell(IssueRaised(raised, saved))

    def _extend(self, job: Extend) -> Saved | None:
        tally = self._tally
        self._unwritten_ends[job.id] = job  # or an outage would leave it going on for ever
        saved = self._update_end(job)
        self._unwritten_ends.pop(job.id, None)
        if saved and job.id in tally.silenced_by and job.id not in tally.seen_before:
            saved, raised = self._assigner.sort_again(saved)
            if not self._assigner.silencer_of(saved.record):
                tally.stop_silencing(job.id)
                self._tell_saved(saved, raised)
        if saved and not job.ongoing and job.id not in tally.silenced_by:
            self._assigner.note_end(saved.record)
            self._tell(Ended(saved))
        return saved

    def _update_end(self, job: Extend) -> Saved | None:
        """A second scan that is interrupted must not shorten what the first one saw."""
        if not (earlier := self._tally.seen_before.get(job.id)):
            return self._store.update_end(job.id, job.end_s, job.last_frame, job.ongoing)
        end = {"end_s": job.end_s, "last_frame": job.last_frame, "ongoing": job.ongoing}
        return self._store.edit(earlier, lambda old: end if job.end_s > old.end_s else {})

    def _resume(self) -> None:
        """If an outage has just ended, say so, and let the next one be told too."""
        over, self._disk_problems = self._disk_problems, set()
        if self._problems.forget(over):
            self._tell(Notice(f"Incidents are being saved in {self._store.out} again."))
        self.retry_ends()

    def _keep_quota(self) -> None:
        if not (pruning := self._quota.keep()):
            return
        quota_bytes = self._store.quota_bytes
        over = f"{self._store.out} has reached its quota of {quota_bytes / 1e6:,g} MB"
        if pruning.used_bytes > quota_bytes:
            self._problems.report(
                "quota",
                f"{over}, and nothing more may be removed. Incidents are still saved. "
                "Raise --quota, or delete incident folders.",
            )
        elif pruning.freed_bytes and not self._has_told_of_pruning:
            self._has_told_of_pruning = True
            self._tell(Notice(f"{over}, so surplus clips of repeated issues are being removed."))

    def _draft(self, record: IncidentRecord, job: Publish) -> IncidentRecord:
        try:
            self._store.draft(record, job.incident, job.clip)
        except ClipError as error:  # the pictures and the record are still worth having
            text = f"Incident {record.id} has pictures but no clip: {error}."
            self._problems.report("clip", f"{text} Run `glitchwatch doctor`.")
            record = record.without_clip()
            self._store.draft(record, job.incident, None)
        if job.timeline:
            self._store.draft_timeline(record, _without_credentials(job.timeline))
        return record


def _without_credentials(timeline: Timeline) -> Timeline:
    fields = without_credentials(timeline.model_dump(include={"log", "markers"}))
    fields["context"] = [
        {"at_s": change.at_s, "name": name, "value": value}
        for change in timeline.context
        for name, value in without_credentials({change.name: change.value}).items()
    ]
    return Timeline.model_validate(dict(timeline) | fields)


def _completed(record: IncidentRecord, signature: Signature | None) -> IncidentRecord:
    system = this_system().model_copy(update=record.system.model_dump(exclude_none=True))
    signature = signature or signature_in(record)
    # Only this process knows the credentials in the game's command line and environment.
    markers = [m.model_validate(without_credentials(m.model_dump())) for m in record.markers]
    said = {"context": without_credentials(record.context), "markers": markers}
    return record.model_copy(update={"system": system, "signature": signature, **said})
