"""A live run as plain or JSON lines, for logs and scripts."""

import time
from typing import Any

from glitchwatch.daemon.server import Daemon
from glitchwatch.issues import DISMISSED
from glitchwatch.report import wording
from glitchwatch.report.terminal.console import say, say_json, warn
from glitchwatch.runs.events import Ended, Event, IssueRaised, Lost, Notice, Silenced
from glitchwatch.store.folders import Pending
from glitchwatch.store.index import Saved
from glitchwatch.store.record import RunRecord

_STATUS_EVERY_S = 30.0


class PlainLines:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._status_due_s = time.monotonic() + _STATUS_EVERY_S

    def open(self, has_keys: bool) -> None:
        model, store = self._daemon.run.model, self._daemon.run.store
        say(
            f"Listening on {self._daemon.address}. Model {model.used.name} runs on "
            f"{model.provider()}. Incidents go to {store and store.out}."
            + (" Press m to save a clip, q to stop." if has_keys else "")
        )

    def show(self, event: Event) -> None:
        match event:
            case Notice(text, problem):
                (warn if problem else say)(text)
            case Pending():
                say(f"Pending: {event.kind}; its clip is being recorded.")
            case Saved():
                say(f"Saved: {wording.incident_line(event)}")
            case Ended(saved):
                say(f"Ended: {wording.incident_line(saved)}")
            case IssueRaised(issue):
                say(wording.raised(issue))
            case Silenced():
                decided = wording.status_word(event.kind, DISMISSED)
                say(f"Silenced: {event.kind}, like the {decided} issue {event.issue}.")

    def refresh(self) -> None:
        if time.monotonic() >= self._status_due_s:
            self._status_due_s = time.monotonic() + _STATUS_EVERY_S
            self._show_status()

    def next_stream(self) -> None:
        self._show_status()

    def close(self) -> None:
        pass

    def summarise(self, run: RunRecord) -> None:
        for line in wording.summary(run, by_stream=True):
            say(line)

    def _show_status(self) -> None:
        for stream in self._daemon.status():
            state = f"{stream.state}, {stream.frames_per_s:.0f} fps"
            say(f"{stream.label}: {state}. {wording.coverage([stream.account])}")


class JsonLines(PlainLines):
    def open(self, has_keys: bool) -> None:
        run = self._daemon.run
        fields = {"address": self._daemon.address, "run": run.id, "provider": run.model.provider()}
        _emit("listening", **fields)

    def show(self, event: Event) -> None:
        match event:
            case Notice(text, problem):
                _emit("notice", text=text, problem=problem)
            case Pending():
                _emit("pending", id=event.id, kind=event.kind)
            case Saved():
                _emit("incident", **event.record.model_dump(), folder=str(event.folder))
            case Ended(saved):
                _emit("ended", id=saved.record.id, end_s=saved.record.end_s)
            case IssueRaised(issue):
                _emit("issue", **issue.to_fields())
            case Silenced():
                _emit("silenced", id=event.id, kind=event.kind, issue=event.issue)
            case Lost():
                _emit("lost", id=event.id)

    def summarise(self, run: RunRecord) -> None:
        _emit("summary", **run.model_dump())

    def _show_status(self) -> None:
        streams = [s.account.model_dump() | {"state": s.state} for s in self._daemon.status()]
        _emit("status", streams=streams)


def _emit(event: str, /, **fields: Any) -> None:
    say_json({"event": event, **fields})
