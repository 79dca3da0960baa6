"""Takes a crew through the inputs, and gives their results in order."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from glitchwatch import __version__
from glitchwatch.capture.files.stamp import Mark
from glitchwatch.runs.events import Notice
from glitchwatch.runs.recorder import Origin
from glitchwatch.runs.run import Run
from glitchwatch.scanning.archive import history
from glitchwatch.scanning.archive.crew import Crew, GivenUp, Restarted
from glitchwatch.scanning.archive.journal import Journal
from glitchwatch.scanning.archive.keeper import Keeper
from glitchwatch.scanning.archive.kit import Kit
from glitchwatch.scanning.archive.messages import Report, Setup, Task
from glitchwatch.scanning.archive.outcome import Outcome, dismissed_issues
from glitchwatch.scanning.archive.packing import pack, unpack
from glitchwatch.scanning.archive.pool import Pool
from glitchwatch.scanning.archive.relay import Relay
from glitchwatch.scanning.archive.tally import Tally
from glitchwatch.scanning.file import FileResult, scan_file, source_of
from glitchwatch.store.folders import Store
from glitchwatch.store.record import RunRecord

# How far the others may run ahead of a long file, whose incidents are saved before theirs.
_AHEAD_FILES = 10_000
_AHEAD_BYTES = 4 << 30
_ADMITTED_AT_ONCE = 64  # which bounds how long a reply, or Ctrl-C, waits
_WAIT_S = 0.2

Progress = Callable[[int, Path, float], bool]
"""Is told the first unfinished input, its number, and how many inputs' worth is done from it on.
Returns False to stop the scan."""


@dataclass(frozen=True, slots=True)
class Plan:
    paths: Sequence[Path]  # as the command gave them
    inputs: Sequence[Path]
    kit: Kit
    game: str | None
    build: str | None
    dismissals: Store  # the --out folder, also if nothing is saved in it
    fps: float | None = None


@dataclass(slots=True, eq=False)
class _File:
    path: Path
    number: int  # in the journal
    recalled: Outcome | None = None
    task: Task | None = None
    share: float = 0.0
    waiting_bytes: int = 0
    taken: int = 0  # the last of its waiting reports that the keeper has had
    caught_up: bool = False  # then its reports go straight to the keeper
    keeper: Keeper | None = None
    outcome: Outcome | None = None
    failure: str | None = None


@contextmanager
def open_archive(run: Run, plan: Plan, pool: Pool) -> Iterator["Archive"]:
    setup = Setup(
        __version__, plan.kit, plan.game, plan.build, saving=bool(run.store), fps=plan.fps
    )
    if not run.store:
        setup = replace(setup, dismissed=tuple(dismissed_issues(plan.dismissals).values()))
    if pool.remote:
        setup = replace(setup, samples=_samples(plan.inputs))
    with (
        history.take_up(run, plan.paths, setup) as journal,
        closing(Crew(pool, setup, run.tell)) as crew,
    ):
        yield Archive(run, plan.inputs, setup, journal, crew, pool.remote)


class Archive:
    def __init__(
        self,
        run: Run,
        inputs: Sequence[Path],
        setup: Setup,
        journal: Journal,
        crew: Crew,
        remote: bool,
    ) -> None:
        self._run, self._setup, self._journal = run, setup, journal
        self._crew, self._remote = crew, remote
        self._dismissed = dismissed_issues(run.store) if run.store else {}
        self._to_come = _with_copies(inputs)
        self._files: deque[_File] = deque()
        self._at_work: dict[int, _File] = {}
        self._tally = Tally(saving=setup.saving)
        self._shares = 0.0
        self._waiting_bytes = 0

    def results(self, progress: Progress) -> Iterator[FileResult]:
        while self._admit():
            first = self._files[0]
            if not progress(self._tally.files + 1, first.path, self._shares):
                yield from self._interrupt(first)
                return
            if outcome := self._advance(first):
                self._files.popleft()
                self._set_share(first, 0.0)
                yield self._show(first, outcome)
        self._journal.drop_all_reports()  # of files that have gone since an earlier attempt
        history.note_end(self._journal)
        if recalled := self._tally.recalled:
            text = (
                f"{recalled:,} of these inputs had been scanned already, and were not read again."
            )
            self._run.tell(Notice(text))

    def summary(self) -> RunRecord:
        """Of this command's inputs, whichever attempt scanned them."""
        return self._tally.fill(history.blank_record(self._run))

    def _admit(self) -> bool:
        for _ in range(_ADMITTED_AT_ONCE):
            if self._files and (len(self._files) >= _AHEAD_FILES or not self._crew.has_room):
                break
            if not (coming := next(self._to_come, None)):
                break
            self._begin(*coming)
        return bool(self._files)

    def _begin(self, path: Path, copy: int) -> None:
        entry = self._journal.entry(path.absolute(), copy)
        self._files.append(file := _File(path, entry.number, self._recall(entry.outcome)))
        if file.recalled or entry.reported:
            self._set_share(file, 1.0)
            self._add_bytes(file, self._journal.report_bytes(file.number))
        elif entry.mark is None:  # a plain scan's error says why, and a worker's might not
            relay, setup = Relay(self._run.model, self._setup), self._setup
            result = scan_file(
                relay, path, file.number, setup.game, setup.build, lambda _: True, setup.fps
            )
            self._hear(file, relay.report(1.0, result))
        else:
            self._journal.begin_again(file.number)
            file.task = Task(path.absolute(), file.number, entry.mark if self._remote else None)
            self._at_work[file.number] = file
            self._crew.add(file.task)

    def _recall(self, text: str | None) -> Outcome | None:
        if not text or not self._run.store:
            return None
        outcome = Outcome.parse(text)
        return outcome if outcome.stands(self._run.store, self._dismissed) else None

    def _advance(self, first: _File) -> Outcome | None:
        """One step: a waiting report of the first file's, and a reply from any worker."""
        if first.recalled:
            for text in first.recalled.notices:
                self._run.tell(Notice(text, problem=True))
            self._tally.recalled += 1
            return first.recalled
        if not first.caught_up:
            self._take_waiting(first)
        if self._at_work:
            idle = first.caught_up and not (first.outcome or first.failure)
            only = first.task if self._waiting_bytes > _AHEAD_BYTES else None
            for task, news in self._crew.tend(_WAIT_S if idle else 0, only):
                self._hear(self._at_work[task.number], news)
        if first.failure and first.caught_up:
            first.outcome = self._keeper(first).abandon(first.failure)
        if first.outcome:
            self._settle(first, first.outcome)
        self._journal.commit()
        return first.outcome

    def _take_waiting(self, file: _File) -> None:
        if waiting := self._journal.next_report(file.number, file.taken):
            file.taken = waiting[0]
            self._add_bytes(file, -len(waiting[1]))
            file.outcome = self._keeper(file).take(unpack(waiting[1]))
        else:
            file.caught_up = True

    def _hear(self, file: _File, news: Report | Restarted | GivenUp) -> None:
        if isinstance(news, Restarted):
            self._journal.begin_again(file.number)
            self._add_bytes(file, -file.waiting_bytes)
            if file.keeper:
                file.keeper.restart()
            return
        if isinstance(news, GivenUp):
            file.failure = news.cause
        elif file.caught_up:
            file.outcome = self._keeper(file).take(news)
        elif news.items or news.result:
            sound = bool(news.result and not news.result.error)
            self._journal.add_report(file.number, data := pack(news), completes=sound)
            self._add_bytes(file, len(data))
        self._set_share(file, news.share if isinstance(news, Report) else 1.0)
        if isinstance(news, GivenUp) or news.result:
            self._at_work.pop(file.number, None)

    def _keeper(self, file: _File) -> Keeper:
        if not file.keeper:
            origin = Origin(source_of(file.path, file.number), self._setup.game, self._setup.build)
            file.keeper = Keeper(self._run, self._journal, file.path, origin)
            history.note_work(self._journal)
        return file.keeper

    def _settle(self, file: _File, outcome: Outcome) -> None:
        whole = not outcome.error and len(outcome.saved_ids) == len(outcome.incidents)
        self._journal.settle(file.number, outcome.account, outcome.to_json() if whole else None)
        history.note_work(self._journal, outcome.provider)

    def _interrupt(self, first: _File) -> Iterator[FileResult]:
        """Unlike a plain scan, it saves no incident cut short: the next attempt saves it whole."""
        self._crew.close()
        if not first.recalled:
            yield self._show(first, self._keeper(first).abandon("the scan was interrupted"))
        if self._run.store:
            self._run.tell(Notice("Run the same command again to go on from here."))

    def _show(self, file: _File, outcome: Outcome) -> FileResult:
        if self._run.store and self._run.tally.silenced.keys() - self._dismissed.keys():
            self._dismissed = dismissed_issues(self._run.store)
        outcome = outcome.without(self._dismissed)
        self._tally.add(outcome)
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
