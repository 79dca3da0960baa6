"""A run that saves nothing: it collects jobs and notices, to send to the client."""

import os
from pathlib import Path

from glitchwatch.issues.silencer import Silencer
from glitchwatch.runs.events import Event, Notice
from glitchwatch.runs.jobs import Extend, Job, Publish
from glitchwatch.runs.model import LoadedModel
from glitchwatch.runs.run import Run
from glitchwatch.scanning.archive.messages import Item, Problem, Report, Setup
from glitchwatch.scanning.file import FileResult
from glitchwatch.store.folders import Store
from glitchwatch.store.index import Saved


class ReportingRun(Run):
    """For one file."""

    def __init__(self, model: LoadedModel, setup: Setup) -> None:
        super().__init__("scan", model, None, self._collect)
        if setup.saving:
            self.store = Store(Path(os.devnull))  # a scan records clips only for a store
        self.has_pictures = False
        self._items: list[Item] = []
        self._silencer = Silencer(setup.decided, model.intended)

    def report(self, share: float, result: FileResult | None = None) -> Report:
        items, self._items, self.has_pictures = tuple(self._items), [], False
        return Report(items, share, result, self.model.provider(), dict(self.tally.silenced))

    def warn_once(self, topic: str, text: str) -> None:
        if (problem := Problem(topic, text)) not in self._items:
            self._items.append(problem)

    def save(self, job: Job) -> Saved | None:
        if isinstance(job, Extend | Publish):
            self._items.append(job)
        if not isinstance(job, Publish):
            return None
        self.has_pictures = True
        return Saved(job.record, Path(job.record.id))

    def _collect(self, event: Event) -> None:
        if isinstance(event, Notice):
            self._items.append(event)
