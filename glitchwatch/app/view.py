"""A live run as the window's lines. The log gets the plain lines as well."""

from glitchwatch.app.progress import Line, Phase, Progress
from glitchwatch.daemon.server import Daemon
from glitchwatch.issues.titles import title
from glitchwatch.report import wording
from glitchwatch.report.terminal import health
from glitchwatch.report.terminal.lines import PlainLines
from glitchwatch.runs.events import Event, Notice
from glitchwatch.store.index import Saved
from glitchwatch.store.record import RunRecord

_TYPED_COMMAND = "glitchwatch note"  # here, notes are written on the triage page


class WindowView(PlainLines):
    def __init__(self, daemon: Daemon, progress: Progress) -> None:
        super().__init__(daemon)
        self._progress = progress

    def open(self, has_keys: bool) -> None:
        super().open(has_keys)
        self._progress.status = Line("Waiting for the first picture.")
        self._progress.phase = Phase.WATCHING

    def show(self, event: Event) -> None:
        super().show(event)
        match event:
            case Notice(text, problem) if _TYPED_COMMAND not in text:
                self._progress.add(text, problem)
            case Saved(record=record):
                name = title(record.kind, record, [record])
                self._progress.add(f"Saved at {wording.clock(record.start_s)}: {name}")

    def refresh(self) -> None:
        super().refresh()
        for stream in self._daemon.status()[-1:]:
            if problems := health.problems(stream):
                self._progress.status = Line("; ".join(problems).capitalize() + ".", True)
            else:
                self._progress.status = Line(f"Examined {health.examined(stream)}.")

    def close(self) -> None:
        self._progress.status = Line("This takes a few seconds.")
        self._progress.phase = Phase.FINISHING

    def summarise(self, run: RunRecord) -> None:
        super().summarise(run)
        for line in wording.summary(run, by_stream=False):
            self._progress.add(line)
        self._progress.run_id = run.id
