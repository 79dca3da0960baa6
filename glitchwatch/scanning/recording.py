"""A scanned file's incidents, saved as they come, with clips that are made only when wanted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from glitchwatch.clips.ring import Ring
from glitchwatch.core.errors import explain
from glitchwatch.core.frame import Moment
from glitchwatch.core.incident import Incident
from glitchwatch.pipeline.steps import Step
from glitchwatch.runs.jobs import Extend, Publish
from glitchwatch.runs.recorder import Origin, Recorder, summary_fields
from glitchwatch.runs.run import Run
from glitchwatch.scanning.on_demand_ring import OnDemandRing
from glitchwatch.store.index import Saved


class FileRecording:
    """It has no thread, so a file always gives the same clips."""

    def __init__(self, run: Run, origin: Origin, late: OnDemandRing | None = None) -> None:
        """A screenshot has no ring."""
        self._run, self._game, self._late = run, origin.game, late
        self._recorder = Recorder(run, origin) if run.store else None
        self._incidents: dict[int, dict[str, Any]] = {}
        self._silenced_by: dict[int, str | None] = {}  # the dismissed issue, for each incident
        self._unsettled: dict[int, Incident] = {}  # those that go on, when nothing is saved
        self._numbers: dict[str, int] = {}  # of the published incidents, by id
        self._starts_ns: dict[int, int] = {}  # of the incidents that await their clips

    @property
    def incidents(self) -> list[dict[str, Any]]:
        """The fields of those that are not silenced."""
        heard = [found for n, found in self._incidents.items() if not self._silenced_by.get(n)]
        return sorted(heard, key=lambda found: found["start_s"])

    @property
    def score(self) -> float:
        return max((float(found["score"]) for found in self._incidents.values()), default=0.0)

    @property
    def lost_frames(self) -> int:
        return self._recorder.failures if self._recorder else 0

    def record(self, step: Step) -> None:
        if self._recorder and self._late:
            if step.frame:
                self._late.note(Moment.of(step.frame))
            self._recorder.record(replace(step, frame=None))

    def track(self, incidents: Sequence[Incident]) -> None:
        for incident in incidents:
            number = incident.number
            if self._recorder is None:
                self._unsettled[number] = incident
                if not incident.ongoing:
                    self._settle(number)
            else:
                if number not in self._silenced_by:
                    self._starts_ns[number] = incident.start.time_ns
                self._recorder.track(incident)
            self._incidents.setdefault(number, {}).update(summary_fields(incident))
        self._save(stream_ended=False)

    def close(self) -> None:
        self._save(stream_ended=True)
        for number in list(self._unsettled):
            self._settle(number)
        for issue in () if self._recorder else self._silenced_by.values():
            self._run.tally.count(issue)

    def _settle(self, number: int) -> None:
        incident = self._unsettled.pop(number)
        self._silenced_by[number] = self._run.silencer.issue_of(self._game, incident)

    def _save(self, stream_ended: bool) -> None:
        if self._recorder is None:
            return
        if self._late and self._starts_ns:
            self._fill_ring(self._recorder, self._late)
        for job in self._recorder.due(stream_ended):
            saved = self._run.save(job)
            if isinstance(job, Publish) and job.incident:
                self._numbers[job.record.id] = job.incident.number
                self._starts_ns.pop(job.incident.number, None)
                self._note_saved(job.record.id, saved)
            elif isinstance(job, Extend):
                self._note_saved(job.id, saved)

    def _note_saved(self, id_: str, saved: Saved | None) -> None:
        number = self._numbers[id_]
        self._silenced_by[number] = self._run.tally.silenced_by.get(id_)
        if saved:
            self._incidents[number] |= {"folder": str(saved.folder), "issue": saved.record.issue}

    def _fill_ring(self, recorder: Recorder, late: OnDemandRing) -> None:
        try:
            late.fill(min(self._starts_ns.values()))
        except Exception as error:  # noqa: BLE001 - the file's, FFmpeg's or OpenCV's
            recorder.failures += 1
            recorder.ring = Ring()  # no clip, rather than one that stops short of its glitch
            self._run.warn_once("encoder", f"A clip cannot be made: {explain(error)}.")
        else:
            recorder.ring = late.ring
