"""Takes `scan` through its inputs: progress on standard error, results on standard output."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.detectors.baseline.file import RunEntry
from glitchwatch.issues import NEW, REGRESSED
from glitchwatch.issues.standing import KNOWN, NO_BUILD, Standing
from glitchwatch.report import wording
from glitchwatch.report.terminal.console import say, say_json, warn
from glitchwatch.report.terminal.progress import Bar
from glitchwatch.runs.baseline_saver import BaselineSaver
from glitchwatch.runs.baseline_sources import BaselineSources
from glitchwatch.runs.events import Event, Tell
from glitchwatch.runs.loading import load_model, with_baseline
from glitchwatch.runs.run import Run
from glitchwatch.scanning.archive.backend import Backend, LocalBackend
from glitchwatch.scanning.archive.bundle import ModelBundle
from glitchwatch.scanning.archive.cluster import connect
from glitchwatch.scanning.archive.scan import Plan, open_archive
from glitchwatch.scanning.file import FileResult, scan_file
from glitchwatch.scanning.gate import Gate
from glitchwatch.scanning.inputs import gather_inputs
from glitchwatch.store.folders import Store
from glitchwatch.store.record import RunRecord
from glitchwatch.store.shortfalls import INTERRUPTED, baseline_share, losses
from glitchwatch.system.signals import StopRequests

CLEAN, GLITCHES, COULD_NOT = 0, 1, 2


@dataclass(frozen=True, slots=True)
class Request:
    """The command's flags."""

    paths: Sequence[Path]
    store: Store  # its dismissals apply even if nothing is saved
    save: bool
    fail_on: str | None  # a severity, "new", or None for never
    baseline: Sequence[Path]
    save_baseline: Path | None
    model: str
    device: Device
    profile: Path | None
    game: str | None
    build: str | None
    fps: float | None  # of numbered frames
    json: bool
    webhook: str | None
    jobs: int | None
    cluster: str | None

    @property
    def baseline_sources(self) -> BaselineSources | None:
        return BaselineSources.of(self.baseline, self.game, self.paths, self.fps)


def run_scan(request: Request) -> int:
    """Returns the exit code."""
    _check_fail_on(request)
    with _webhook(request) as announce, _backend(request) as backend, ExitStack() as opened:
        inputs = gather_inputs(request.paths, request.fps)
        # With workers, this copy only checks the model and the profile. It needs no GPU.
        model = load_model(
            request.model, Device.CPU if backend else request.device, request.profile
        )
        sources, saver = request.baseline_sources, None
        if request.save_baseline:
            saver = opened.enter_context(closing(BaselineSaver(request.save_baseline, sources)))
        model = opened.enter_context(closing(with_baseline(model, sources)))
        if request.save:
            request.store.prepare()
        for caveat in model.caveats:
            warn(caveat)
        gate = Gate(request.fail_on, request.store, request.game, request.build)
        with StopRequests() as stop:
            bar = Bar(len(inputs), stop)

            def tell(event: Event) -> None:
                bar.tell(event)
                announce(event)

            store = request.store if request.save else None
            run = Run("scan", model, store, tell, dismissals=request.store)
            if backend:
                record, scanned = _scan_in_workers(request, inputs, run, gate, bar, backend)
            else:
                record, scanned = _scan_in_order(request, inputs, run, gate, bar, stop)
            gate.finish()
            try:
                if request.save:
                    gate.add_to_record(run.id)
            except (GlitchwatchError, OSError) as error:
                run.warn_once("run", f"The summary of this run was not saved: {explain(error)}.")
            code = _summarise(record, gate, scanned, len(inputs), request.json)
        if saver and not stop.count:
            model.close()  # Windows cannot replace a file that is open
            _save_baseline(request, saver, gate, record, fell_short=code == COULD_NOT)
        return code


def _save_baseline(
    request: Request, saver: BaselineSaver, gate: Gate, record: RunRecord, fell_short: bool
) -> None:
    run = RunEntry(game=request.game, build=request.build)
    for path in gate.read:
        saver.add_file(path, request.paths, run, request.fps)
    notice = saver.save(fell_short, gate.has_regression, baseline_share(record.streams))
    if notice.problem:
        warn(notice.text)
    else:
        say(notice.text, sys.stderr if request.json else sys.stdout)


def _check_fail_on(request: Request) -> None:
    if request.fail_on != NEW:
        return
    if not request.save:
        raise GlitchwatchError(
            "--fail-on new needs each build's issues, and --no-save makes none. Give one."
        )
    if not request.build:
        warn(NO_BUILD)


def _scan_in_order(
    request: Request, inputs: Sequence[Path], run: Run, gate: Gate, bar: Bar, stop: StopRequests
) -> tuple[RunRecord, int]:
    """Returns the run's record, and how many inputs were examined to their end."""
    accounts, scanned = [], 0
    with bar.shown():
        run.begin()
        for number, path in enumerate(inputs, 1):
            if stop.count:
                break
            bar.begin(number, path)
            result = scan_file(
                run, path, number, request.game, request.build, bar.advance, request.fps
            )
            accounts.append(result.account)
            scanned += _show(gate.judge(result), bar, request.json)
    cut_off = [INTERRUPTED] if len(accounts) < len(inputs) else []
    return run.finish(accounts, lambda so_far: cut_off + losses(so_far)), scanned


def _scan_in_workers(
    request: Request, inputs: Sequence[Path], run: Run, gate: Gate, bar: Bar, backend: Backend
) -> tuple[RunRecord, int]:
    """Many files at once, with the same output."""
    bundle = ModelBundle.of(run.model, request.model, request.device, request.profile)
    bundle = bundle.with_baseline(request.baseline_sources, run.model.baseline)
    plan = Plan(
        request.paths, inputs, bundle, request.game, request.build, request.store, request.fps
    )
    with bar.shown(), open_archive(run, plan, backend) as archive:
        results = map(gate.judge, archive.results(bar.reach))
        scanned = sum(_show(result, bar, request.json) for result in results)
    return archive.summary(), scanned


@contextmanager
def _webhook(request: Request) -> Iterator[Tell]:
    if request.webhook is None:
        yield lambda _: None
        return
    if not request.save:
        raise GlitchwatchError("--webhook announces issues, and --no-save makes none. Give one.")
    from glitchwatch.report.filing import Announcer  # HTTP is slow to import

    with Announcer(request.webhook, warn) as announcer:
        yield announcer.tell


def _backend(request: Request) -> AbstractContextManager[Backend | None]:
    if request.cluster is None:
        return nullcontext(LocalBackend(request.jobs) if request.jobs else None)
    if request.jobs:
        raise GlitchwatchError(
            "Give --jobs or --cluster, not both. A cluster scans a file on each of its threads."
        )
    return connect(request.cluster)


def _show(result: FileResult, bar: Bar, json: bool) -> bool:
    """Returns whether the whole input was examined."""
    with bar.hidden():
        _print_json(result) if json else _print_text(result)
    return result.error is None


def _summarise(record: RunRecord, gate: Gate, scanned: int, inputs: int, json: bool) -> int:
    done = f"Scanned {scanned} of {wording.count(inputs, 'input')}."
    *found, coverage = wording.summary(record, by_stream=False)
    if not any(stream.frames for stream in record.streams):
        # A worker's frames are counted only once its file is finished.
        coverage = "No input was examined to its end."
    for line in [done, *found, *_gate_lines(gate), coverage]:
        say(line, sys.stderr if json else sys.stdout)
    if gate.unknown:
        warn(gate.unknown)
    if scanned < inputs or record.incidents_unsaved or gate.unknown:
        return COULD_NOT
    return GLITCHES if gate.fail_on and record.incidents > gate.passed else CLEAN


def _gate_lines(gate: Gate) -> list[str]:
    if counts := Counter(standing.name for standing in gate.standings.values()):
        each = ", ".join(f"{counts[name]:,} {name}" for name in (NEW, REGRESSED, KNOWN))
        return [f"Issues: {each}."]
    numbers = {
        "Judged by the severity that was set on its issue": gate.rerated,
        "Below --fail-on": gate.passed,
    }
    return [f"{what}: {wording.count(n, 'incident')}." for what, n in numbers.items() if n]


def _print_json(result: FileResult) -> None:
    say_json(result.to_fields())
    if result.error:
        warn(result.error)


def _print_text(result: FileResult) -> None:
    if result.error:
        warn(result.error)
    if result.incidents:
        say(f"{result.path}: {wording.count(len(result.incidents), 'incident')}")
    elif not result.error and result.account.baseline_coverage == 0:
        say(f"{result.path}: not in the baseline (score {result.score:.2f})")
    elif not result.error:
        say(f"{result.path}: clean (score {result.score:.2f})")
    for found in result.incidents:
        line = f"  {wording.rating(found['kind'], found['score'], found.get('severity'))}"
        if result.account.source.type == "video":
            line += f" {wording.span(found['start_s'], found['end_s'])}"
        if "standing" in found:
            line += f", {Standing(found['standing'], found['known_from'])}"
        say(f"{line}: {found['folder']}" if "folder" in found else line)
