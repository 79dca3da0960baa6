"""Saves what workers report of one file, each incident once however often it is reported."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from glitchwatch.pipeline.coverage import Coverage
from glitchwatch.runs.events import Notice
from glitchwatch.runs.jobs import Extend, Publish
from glitchwatch.runs.recorder import Origin
from glitchwatch.runs.run import Run, now
from glitchwatch.scanning.archive.journal import Journal, Slot
from glitchwatch.scanning.archive.messages import Problem, Report
from glitchwatch.scanning.archive.outcome import Outcome, is_saved, issue_of
from glitchwatch.store.folders import new_id
from glitchwatch.store.record import IncidentRecord

_HEADLINE = "kind", "score", "severity", "start_s", "end_s", "issue"


class ReportSaver:
    def __init__(self, run: Run, journal: Journal, path: Path, origin: Origin) -> None:
        self._run, self._journal, self._path, self._origin = run, journal, path, origin
        self._notices: list[str] = []
        self._saved: dict[Slot, IncidentRecord] = {}
        self._slots: dict[str, Slot] = {}  # by the worker's id
        self._began: Counter[int] = Counter()  # by frame

    def restart(self) -> None:
        self._slots.clear()
        self._began.clear()

    def take(self, report: Report) -> Outcome | None:
        for item in report.items:
            match item:
                case Publish():
                    self._publish(item)
                case Extend() if item.id in self._slots:
                    self._extend(self._slots[item.id], item)
                case Problem(topic, text):
                    self._run.warn_once(topic, text)
                case Notice(text) if text not in self._notices:
                    self._notices.append(text)
                    self._run.tell(item)
        if not (result := report.result):
            return None
        error = result.error and result.error.replace(str(result.path), str(self._path))
        return Outcome(
            account=result.account.model_copy(update={"error": error}),
            score=result.score,
            incidents=[self._as_saved(found) for found in result.incidents],
            silenced=report.silenced,
            notices=self._notices,
            provider=report.provider if result.account.frames else None,
            error=error,
        )

    def abandon(self, cause: str) -> Outcome:
        """The rest of the file will not be reported, so its open incidents end where they are."""
        for slot, record in list(self._saved.items()):
            self._extend(slot, Extend(record.id, record.end_s, record.last_frame, ongoing=False))
        error = f"{self._path} was not fully examined: {cause}."
        records = sorted(self._saved.values(), key=lambda record: record.start_s)
        return Outcome(
            account=self._origin.account(Coverage()).model_copy(update={"error": error}),
            score=0.0,
            incidents=[{**r.model_dump(include={*_HEADLINE}), "folder": r.id} for r in records],
            silenced={},
            notices=self._notices,
            error=error,
        )

    def _publish(self, job: Publish) -> None:
        store, frame = self._run.store, job.record.first_frame
        assert store
        slot = self._slots[job.record.id] = self._origin.source.stream, frame, self._began[frame]
        self._began[frame] += 1
        wall_time = now()  # by this machine's clock, which orders the incidents
        if not (id_ := self._journal.claimed(slot)):
            self._journal.claim(slot, id_ := new_id(wall_time))
        ours = {"id": id_, "wall_time": wall_time, "run": self._run.id}
        record = job.record.model_copy(update={**ours, "source": self._origin.source})
        if is_saved(store, id_):
            self._saved[slot] = record.model_copy(update={"issue": issue_of(store, id_)})
            self._run.save(Extend(id_, record.end_s, record.last_frame, record.ongoing))
        elif saved := self._run.save(replace(job, record=record)):
            self._saved[slot] = saved.record
        self._record_result(slot)

    def _extend(self, slot: Slot, job: Extend) -> None:
        if slot in self._saved and (id_ := self._journal.claimed(slot)):
            if self._saved[slot].ongoing and (saved := self._run.save(replace(job, id=id_))):
                self._saved[slot] = saved.record
            self._record_result(slot)

    def _record_result(self, slot: Slot) -> None:
        record = self._saved.get(slot)
        silencer = self._run.assigner.silencer_of(record) if record and self._run.assigner else None
        self._journal.record_result(slot, silencer, not record)

    def _as_saved(self, found: dict[str, Any]) -> dict[str, Any]:
        slot = self._slots.get(found.get("folder", ""))
        if slot and slot in self._saved:
            return {**found, "folder": self._saved[slot].id, "issue": self._saved[slot].issue}
        return {name: value for name, value in found.items() if name not in ("folder", "issue")}
