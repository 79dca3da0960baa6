"""Gives the inputs to a worker pool, and yields their results in order."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from glitchwatch import __version__
from glitchwatch.capture.files.stamp import Mark
from glitchwatch.issues.catalogue import decided_issues
from glitchwatch.runs.events import Notice
from glitchwatch.runs.recorder import Origin
from glitchwatch.runs.run import Run
from glitchwatch.scanning.archive import resuming
from glitchwatch.scanning.archive.backend import Backend
from glitchwatch.scanning.archive.bundle import ModelBundle
from glitchwatch.scanning.archive.journal import Journal
from glitchwatch.scanning.archive.messages import Report, Setup, Task
from glitchwatch.scanning.archive.outcome import Outcome, dismissed_issues
from glitchwatch.scanning.archive.packing import pack, unpack
from glitchwatch.scanning.archive.pool import Failed, Restarted, WorkerPool
from glitchwatch.scanning.archive.reporting_run import ReportingRun
from glitchwatch.scanning.archive.saver import ReportSaver
from glitchwatch.scanning.archive.totals import Totals
from glitchwatch.scanning.file import FileResult, scan_file, source_of
from glitchwatch.store.folders import Store
from glitchwatch.store.record import RunRecord

# How far the others may run ahead of a long file, whose incidents are saved before theirs.
_AHEAD_FILES = 10_000
_AHEAD_BYTES = 4 << 30
_QUEUED_AT_ONCE = 64  # which bounds how long a reply, or Ctrl-C, waits
_WAIT_S = 0.2

Progress = Callable[[int, Path, float], bool]
"""Is told the first unfinished input, its number, and how many inputs' worth is done from it on.
Returns False to stop the scan."""


@dataclass(frozen=True, slots=True)
class Plan:
    paths: Sequence[Path]  # as the command gave them
    inputs: Sequence[Path]
    bundle: ModelBundle
    game: str | None
    build: str | None
    dismissals: Store  # the --out folder, also if nothing is saved in it
    fps: float | None = None


@dataclass(slots=True, eq=False)
class _File:
    path: Path
    number: int  # in the journal
    cached: Outcome | None = None
    task: Task | None = None
    share: float = 0.0
    waiting_bytes: int = 0
    taken: int = 0  # the last of its waiting reports that the saver has had
    caught_up: bool = False  # then its reports go straight to the saver
    saver: ReportSaver | None = None
    outcome: Outcome | None = None
    failure: str | None = None


@contextmanager
def open_archive(run: Run, plan: Plan, backend: Backend) -> Iterator["Archive"]:
    setup = Setup(
        __version__, plan.bundle, plan.game, plan.build, saving=bool(run.store), fps=plan.fps
    )
    if not run.store:
        setup = replace(setup, decided=tuple(decided_issues(plan.dismissals)))
    if backend.remote:
        setup = replace(setup, samples=_samples(plan.inputs))
    with (
        resuming.resume(run, plan.paths, setup) as journal,
        closing(WorkerPool(backend, setup, run.tell)) as pool,
    ):
        yield Archive(run, plan.inputs, setup, journal, pool, backend.remote)


class Archive:
    def __init__(
        self,
        run: Run,
        inputs: Sequence[Path],
        setup: Setup,
        journal: Journal,
        pool: WorkerPool,
        remote: bool,
    ) -> None:
        self._run, self._setup, self._journal = run, setup, journal
        self._pool, self._remote = pool, remote
        self._dismissed = dismissed_issues(run.store) if run.store else {}
        self._remaining = _with_copies(inputs)
        self._files: deque[_File] = deque()
        self._running: dict[int, _File] = {}
        self._totals = Totals(saving=setup.saving)
        self._shares = 0.0
        self._waiting_bytes = 0

    def results(self, progress: Progress) -> Iterator[FileResult]:
        while self._queue_files():
            first = self._files[0]
            if not progress(self._totals.files + 1, first.path, self._shares):
                yield from self._interrupt(first)
                return
            if outcome := self._advance(first):
                self._files.popleft()
                self._set_share(first, 0.0)
                yield self._show(first, outcome)
        self._journal.drop_all_reports()  # of files that have gone since an earlier attempt
        resuming.mark_finished(self._journal)
        if cached := self._totals.cached:
            text = f"{cached:,} of these inputs had been scanned already, and were not read again."
            self._run.tell(Notice(text))

    def summary(self) -> RunRecord:
        """Of this command's inputs, whichever attempt scanned them."""
        return self._totals.fill(resuming.empty_record(self._run))

    def _queue_files(self) -> bool:
        for _ in range(_QUEUED_AT_ONCE):
            if self._files and (len(self._files) >= _AHEAD_FILES or not self._pool.has_room):
                break
            if not (upcoming := next(self._remaining, None)):
                break
            self._begin(*upcoming)
        return bool(self._files)

    def _begin(self, path: Path, copy: int) -> None:
        entry = self._journal.entry(path.absolute(), copy)
        self._files.append(file := _File(path, entry.number, self._cached_outcome(entry.outcome)))
        if file.cached or entry.reported:
            self._set_share(file, 1.0)
            self._add_bytes(file, self._journal.report_bytes(file.number))
        elif entry.mark is None:  # a plain scan's error says why, and a worker's might not
            local, setup = ReportingRun(self._run.model, self._setup), self._setup
            result = scan_file(
                local, path, file.number, setup.game, setup.build, lambda _: True, setup.fps
            )
            self._on_update(file, local.report(1.0, result))
        else:
            self._journal.reset(file.number)
            file.task = Task(path.absolute(), file.number, entry.mark if self._remote else None)
            self._running[file.number] = file
            self._pool.add(file.task)

    def _cached_outcome(self, text: str | None) -> Outcome | None:
        if not text or not self._run.store:
            return None
        outcome = Outcome.parse(text)
        return outcome if outcome.is_current(self._run.store, self._dismissed) else None

    def _advance(self, first: _File) -> Outcome | None:
        """One step: a waiting report of the first file's, and a reply from any worker."""
        if first.cached:
            for text in first.cached.notices:
                self._run.tell(Notice(text, problem=True))
            self._totals.cached += 1
            return first.cached
        if not first.caught_up:
            self._take_waiting(first)
        if self._running:
            idle = first.caught_up and not (first.outcome or first.failure)
            only = first.task if self._waiting_bytes > _AHEAD_BYTES else None
            for task, update in self._pool.poll(_WAIT_S if idle else 0, only):
                self._on_update(self._running[task.number], update)
        if first.failure and first.caught_up:
            first.outcome = self._saver(first).abandon(first.failure)
        if first.outcome:
            self._finish_file(first, first.outcome)
        self._journal.commit()
        return first.outcome

    def _take_waiting(self, file: _File) -> None:
        if waiting := self._journal.next_report(file.number, file.taken):
            file.taken = waiting[0]
            self._add_bytes(file, -len(waiting[1]))
            file.outcome = self._saver(file).take(unpack(waiting[1]))
        else:
            file.caught_up = True

    def _on_update(self, file: _File, update: Report | Restarted | Failed) -> None:
        if isinstance(update, Restarted):
            self._journal.reset(file.number)
            self._add_bytes(file, -file.waiting_bytes)
            if file.saver:
                file.saver.restart()
            return
        if isinstance(update, Failed):
            file.failure = update.cause
        elif file.caught_up:
            file.outcome = self._saver(file).take(update)
        elif update.items or update.result:
            complete = bool(update.result and not update.result.error)
            self._journal.add_report(file.number, data := pack(update), completes=complete)
            self._add_bytes(file, len(data))
        self._set_share(file, update.share if isinstance(update, Report) else 1.0)
        if isinstance(update, Failed) or update.result:
            self._running.pop(file.number, None)

    def _saver(self, file: _File) -> ReportSaver:
        if not file.saver:
            origin = Origin(source_of(file.path, file.number), self._setup.game, self._setup.build)
            file.saver = ReportSaver(self._run, self._journal, file.path, origin)
            resuming.mark_changed(self._journal)
        return file.saver

    def _finish_file(self, file: _File, outcome: Outcome) -> None:
        whole = not outcome.error and len(outcome.saved_ids) == len(outcome.incidents)
        self._journal.finish_file(
            file.number, outcome.account, outcome.to_json() if whole else None
        )
        resuming.mark_changed(self._journal, outcome.provider)

    def _interrupt(self, first: _File) -> Iterator[FileResult]:
        """Unlike a plain scan, it saves no incident cut short: the next attempt saves it whole."""
        self._pool.close()
        if not first.cached:
            yield self._show(first, self._saver(first).abandon("the scan was interrupted"))
        if self._run.store:
            self._run.tell(Notice("Run the same command again to go on from here."))

    def _show(self, file: _File, outcome: Outcome) -> FileResult:
        if self._run.store and self._run.tally.silenced.keys() - self._dismissed.keys():
            self._dismissed = dismissed_issues(self._run.store)
        outcome = outcome.without(self._dismissed)
        self._totals.add(outcome)
        return outcome.result(file.path, self._run.store)

    def _set_share(self, file: _File, share: float) -> None:
        self._shares, file.share = self._shares + share - file.share, share

    def _add_bytes(self, file: _File, size_bytes: int) -> None:
        file.waiting_bytes += size_bytes
        self._waiting_bytes += size_bytes


def _with_copies(inputs: Sequence[Path]) -> Iterator[tuple[Path, int]]:
    """Each with how often it came before, since a plain scan reads a file named twice twice."""
    times = Counter(hash(path.absolute()) for path in inputs)
    repeated = {key for key, count in times.items() if count > 1}
    del times
    seen: Counter[Path] = Counter()
    for path in inputs:
        whole = path.absolute()
        yield path, seen[whole]
        if hash(whole) in repeated:
            seen[whole] += 1


def _samples(inputs: Sequence[Path]) -> tuple[Task, ...]:
    paths = (inputs[index].absolute() for index in (0, len(inputs) // 2, -1))
    return tuple(Task(path, 0, mark) for path in paths if (mark := Mark.of(path)))
