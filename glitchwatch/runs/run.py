"""One scan or one daemon: what its streams share, and its account of itself."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from glitchwatch.core.errors import explain
from glitchwatch.core.incident import Incident
from glitchwatch.issues.assigner import IssueAssigner
from glitchwatch.issues.silencer import Silencer
from glitchwatch.runs.attachments import Wanted
from glitchwatch.runs.baseline_saver import BaselineSaver
from glitchwatch.runs.events import Tell
from glitchwatch.runs.jobs import Attach, Job
from glitchwatch.runs.model import LoadedModel
from glitchwatch.runs.problems import Problems
from glitchwatch.runs.saver import Saver
from glitchwatch.runs.tally import Tally
from glitchwatch.runs.timeline.input_history import InputHistory
from glitchwatch.runs.timeline.log_history import LogHistory
from glitchwatch.store.folders import Pending, Store, new_id
from glitchwatch.store.index import Saved
from glitchwatch.store.record import RunRecord, StreamRecord
from glitchwatch.store.shortfalls import losses


def now() -> datetime:
    return datetime.now().astimezone()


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
        self.messages_refused = 0
        self.log, self.inputs = LogHistory(), InputHistory()
        self.tally, self._problems = Tally(tell), Problems(tell)
        known = store or dismissals
        self.assigner = IssueAssigner(known, model.intended) if known else None
        self._silencer = Silencer((), model.intended)
        self.saver: Saver | None = None
        self.baseline_saver: BaselineSaver | None = None  # is given every stream's frames
        if store and self.assigner:
            self.saver = Saver(store, self.assigner, self.tally, self._problems, tell)

    def begin(self) -> None:
        with suppress(OSError):  # its first incident, or its end, tells of a disk that has failed
            if self.store:
                self.store.begin_run(self.account([]))

    def warn_once(self, topic: str, text: str) -> None:
        self._problems.report(topic, text)

    def announce(self, pending: Pending, incident: Incident) -> bool:
        """Count and tell a new incident. False if it seems dismissed: saving it settles that."""
        if self.silencer.may_silence(pending.game, incident):
            self.tally.hold(pending)
            return False
        self.tally.announce(pending)
        return True

    @property
    def silencer(self) -> Silencer:
        return self.assigner.silencer if self.assigner else self._silencer

    def attach_jobs(self, id_: str, named: Sequence[str], is_remote: bool) -> list[Job]:
        """For a live incident, whose sender has `named` these files."""
        rules, profile = self.model.profile.attach, self.model.profile_used
        base = Path(profile.path).parent if profile else Path()
        wanted = Wanted(rules, base, tuple(named), is_remote)
        return [Attach(id_, wanted)] if named or rules.files else []

    def save(self, job: Job) -> Saved | None:
        return self.saver.save(job) if self.saver else None

    def account(self, streams: list[StreamRecord]) -> RunRecord:
        """So far. From any thread."""
        silenced = dict(self.tally.silenced)
        return RunRecord(
            id=self.id,
            command=self.command,
            started=self.started,
            ended=now(),
            streams=streams,
            incidents=self.tally.found,
            incidents_unsaved=max(0, self.tally.found - self.tally.saved) if self.store else 0,
            incidents_silenced=sum(silenced.values()),
            silenced=silenced,
            seen_before=sorted(set(self.tally.seen_before.copy().values())),
            messages_refused=self.messages_refused,
            model=self.model.used,
            provider=self.model.provider(),
            profile=self.model.profile_used,
        )

    def finish(
        self, streams: list[StreamRecord], judge: Callable[[RunRecord], list[str]] = losses
    ) -> RunRecord:
        """`judge` gives the reasons why it cannot be called clean."""
        self.tally.release_all()  # a hurried stop never settled them
        if self.saver:
            self.saver.retry_ends()
        record = self.account(streams)
        record = record.model_copy(update={"shortfalls": judge(record)})
        try:
            if self.store:
                self.store.save_run(record)
        except OSError as error:
            self.warn_once("run", f"The summary of this run was not saved: {explain(error)}.")
        return record
