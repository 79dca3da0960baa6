"""Takes `scan` through its inputs: progress on standard error, results on standard output."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.report import wording
from glitchwatch.report.terminal.console import say, say_json, warn
from glitchwatch.report.terminal.progress import Bar
from glitchwatch.runs.events import Event, Tell
from glitchwatch.runs.model import LoadedModel
from glitchwatch.runs.run import Run
from glitchwatch.scanning.archive.kit import Kit
from glitchwatch.scanning.archive.pool import Pool
from glitchwatch.scanning.archive.scan import Plan, open_archive
from glitchwatch.scanning.file import FileResult, scan_file
from glitchwatch.store.folders import Store
from glitchwatch.store.record import RunRecord
from glitchwatch.store.shortfalls import INTERRUPTED, losses
from glitchwatch.system.signals import StopRequests

CLEAN, GLITCHES, COULD_NOT = 0, 1, 2


@contextmanager
def announcing(webhook: str | None, save: bool) -> Iterator[Tell]:
    if webhook is None:
        yield lambda _: None
        return
    if not save:
        raise GlitchwatchError("--webhook announces issues, and --no-save makes none. Give one.")
    from glitchwatch.report.filing import Announcer  # HTTP is slow to import

    with Announcer(webhook, warn) as announcer:
        yield announcer.tell


@dataclass(frozen=True, slots=True)
class Request:
    inputs: Sequence[Path]
    model: LoadedModel
    store: Store
    save: bool
    game: str | None
    build: str | None
    json: bool
    announce: Tell
    fps: float | None = None  # of numbered frames


def scan_all(request: Request, stop: StopRequests) -> int:
    """One file after another. Returns the exit code."""
    accounts, scanned = [], 0
    with _begun(request, stop) as (run, bar):
        run.begin()
        for number, path in enumerate(request.inputs, 1):
            if stop.count:
                break
            bar.begin(number, path)
            result = scan_file(
                run, path, number, request.game, request.build, bar.advance, request.fps
            )
            accounts.append(result.account)
            scanned += _show(result, bar, request.json)
    cut_off = [INTERRUPTED] if len(accounts) < len(request.inputs) else []
    return _sum_up(request, run.finish(accounts, lambda so_far: cut_off + losses(so_far)), scanned)


def scan_spread(
    request: Request, paths: Sequence[Path], kit: Kit, pool: Pool, stop: StopRequests
) -> int:
    """Many files at once, with the same output and exit code."""
    plan = Plan(paths, request.inputs, kit, request.game, request.build, request.store, request.fps)
    with _begun(request, stop) as (run, bar), open_archive(run, plan, pool) as archive:
        scanned = sum(_show(result, bar, request.json) for result in archive.results(bar.reach))
    return _sum_up(request, archive.summary(), scanned)


@contextmanager
def _begun(request: Request, stop: StopRequests) -> Iterator[tuple[Run, Bar]]:
    if request.save:
        request.store.prepare()
    for caveat in request.model.caveats:
        warn(caveat)
    bar = Bar(len(request.inputs), stop)
    store = request.store if request.save else None

    def tell(event: Event) -> None:
        bar.tell(event)
        request.announce(event)

    with bar.shown():
        yield Run("scan", request.model, store, tell, dismissals=request.store), bar


def _show(result: FileResult, bar: Bar, json: bool) -> bool:
    """Returns whether the whole input was examined."""
    with bar.hidden():
        _print_json(result) if json else _print_text(result)
    return result.error is None


def _sum_up(request: Request, record: RunRecord, scanned: int) -> int:
    done = f"Scanned {scanned} of {wording.count(len(request.inputs), 'input')}."
    *found, coverage = wording.summary(record, by_stream=False)
    if not any(stream.frames for stream in record.streams):
        # A worker's frames are counted only once its file is finished.
        coverage = "No input was examined to its end."
    for line in [done, *found, coverage]:
        say(line, sys.stderr if request.json else sys.stdout)
    if scanned < len(request.inputs) or record.incidents_unsaved:
        return COULD_NOT
    return GLITCHES if record.incidents else CLEAN


def _print_json(result: FileResult) -> None:
    say_json(result.to_fields())
    if result.error:
        warn(result.error)


def _print_text(result: FileResult) -> None:
    if result.error:
        warn(result.error)
    if result.incidents:
        say(f"{result.path}: {wording.count(len(result.incidents), 'incident')}")
    elif not result.error:
        say(f"{result.path}: clean (score {result.score:.2f})")
    for found in result.incidents:
        line = f"  {wording.rating(found['kind'], found['score'], found.get('severity'))}"
        if result.account.source.type == "video":
            line += f" {wording.span(found['start_s'], found['end_s'])}"
        say(f"{line}: {found['folder']}" if "folder" in found else line)
