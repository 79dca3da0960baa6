"""What `glitchwatch report` does: writes the report, or serves it."""

import math
import threading
import time
import webbrowser
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.report.filing import Destination
from glitchwatch.report.page import writing
from glitchwatch.report.page.contents import RunEntry, Scope, Snapshot
from glitchwatch.report.page.evidence import Limits
from glitchwatch.report.page.server import serving
from glitchwatch.report.page.verdict import verdict
from glitchwatch.report.terminal.console import say, warn
from glitchwatch.store import NO_QUOTA
from glitchwatch.store.folders import Store
from glitchwatch.system.signals import StopRequests

_LAST = "last"
_POLL_S = 0.1
_MAX_LISTED = 10


@dataclass(frozen=True, slots=True)
class ReportRequest:
    store: Store
    runs: Sequence[str]
    game: str | None
    build: str | None
    open_browser: bool


def write(request: ReportRequest, to: Path, clips: int | None, max_bytes: int | None) -> None:
    snapshot = Snapshot.read(request.store)
    contents = snapshot.within(_scope(request, snapshot))
    if not (contents.runs or contents.problems):
        out, known = request.store.out, snapshot.runs or snapshot.issues
        raise GlitchwatchError(
            f"Nothing in {out} matches. `glitchwatch incidents` lists its games and builds."
            if known
            else f"{out} has no runs or incidents. Give the --out that the run was given."
        )
    page = writing.write(contents, to, _limits(clips, max_bytes))
    result = verdict(contents)
    say(f"{result['headline']}. {result['detail']}")
    for doubt in result["doubts"]:
        warn(doubt)
    say(f"The report is {page}")
    if request.open_browser:
        webbrowser.open(page.absolute().as_uri())


def serve(request: ReportRequest, trackers: Sequence[Destination], port: int) -> None:
    store = request.store
    scope = _scope(request, Snapshot.read(store) if request.runs else None)
    for tracker in trackers:
        try:
            tracker.check()
        except GlitchwatchError as error:  # the rest of triage needs no token
            warn(f"Filing to {tracker.label} will fail: {error}")
    with serving(store, scope, trackers, port) as address, StopRequests() as stops:
        say(f"The report is at {address}")
        say("Keep that address to yourself. Ctrl-C stops it.")
        if request.open_browser:  # which may not return until the browser is closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        while not stops.count:
            time.sleep(_POLL_S)


def _limits(clips: int | None, max_bytes: int | None) -> Limits:
    limits = Limits() if clips is None else Limits(clips)
    if max_bytes is None:
        return limits
    return replace(limits, all_bytes=math.inf if max_bytes == NO_QUOTA else max_bytes)


def _scope(request: ReportRequest, snapshot: Snapshot | None) -> Scope:
    scope = Scope(None, request.game, request.build)
    if not (request.runs and snapshot):
        return scope
    runs = snapshot.within(scope).runs
    return Scope({_run_id(runs, which) for which in request.runs}, request.game, request.build)


def _run_id(runs: Sequence[RunEntry], which: str) -> str:
    ids = [run.id for run in runs]
    found = ids[-1:] if which == _LAST else [id_ for id_ in ids if which in id_]
    if which in ids or len(found) == 1:
        return which if which in ids else found[0]
    problem = f'{len(found)} runs match "{which}".' if found else f'There is no run "{which}".'
    listed = [f"  {id_}" for id_ in (found or ids)[-_MAX_LISTED:]]
    remedy = "Give one of these:" if listed else "Check --out, --game and --build."
    raise GlitchwatchError("\n".join([f"{problem} {remedy}", *listed]))
