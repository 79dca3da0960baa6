"""A live run as updates for the window. The log gets the plain lines as well."""

from collections.abc import Callable

from glitchwatch.app.progress import Line, Phase, Status, Update
from glitchwatch.app.wording import for_tester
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
    def __init__(self, daemon: Daemon, send: Callable[[Update], None]) -> None:
        super().__init__(daemon)
        self._send = send
        self._status: Status | None = None

    def open(self, has_keys: bool) -> None:
        super().open(has_keys=False)
        self._set(Phase.WATCHING, Line("Waiting for the first picture."))

    def show(self, event: Event) -> None:
        super().show(event)
        match event:
            case Notice(text, problem) if _TYPED_COMMAND not in text:
                self._send(Line(for_tester(text), problem))
            case Saved(record=record):
                name = title(record.kind, record, [record])
                self._send(Line(f"Saved at {wording.clock(record.start_s)}: {name}"))

    def refresh(self) -> None:
        super().refresh()
        for stream in self._daemon.status()[-1:]:
            problems = health.problems(stream)
            text = "; ".join(problems).capitalize() or f"Examined {health.examined(stream)}"
            self._set(Phase.WATCHING, Line(f"{text}.", bool(problems)))

    def close(self) -> None:
        self._set(Phase.FINISHING, Line("This takes a few seconds."))

    def summarise(self, run: RunRecord) -> None:
        super().summarise(run)
        for line in wording.summary(run, by_stream=False):
            self._send(Line(line))

    def _set(self, phase: Phase, line: Line) -> None:
        if (status := Status(phase, line, self._daemon.run.id)) != self._status:
            self._status = status
            self._send(status)
