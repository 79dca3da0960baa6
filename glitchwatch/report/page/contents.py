"""What a report covers: the part of a store that was asked for."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Self

from glitchwatch.issues import Issue, list_issues
from glitchwatch.issues.build_order import BuildOrder
from glitchwatch.issues.issue import best_first, highest_severity, rank
from glitchwatch.store.folders import Store
from glitchwatch.store.index import Saved
from glitchwatch.store.record import FILES_ZIP, IncidentRecord, RunRecord, StreamRecord

CLIP, MARKED, BEFORE, FRAME = "clip.mp4", "marked.jpg", "before.jpg", "frame.png"
BASELINE = "baseline.jpg"
FILES = CLIP, MARKED, BEFORE, FRAME, BASELINE, FILES_ZIP


@dataclass(frozen=True, slots=True)
class Scope:
    """None leaves nothing out."""

    runs: Collection[str] | None = None
    game: str | None = None
    build: str | None = None

    def has_run(self, id_: str) -> bool:
        return self.runs is None or id_ in self.runs

    def has(self, one: IncidentRecord | StreamRecord) -> bool:
        return self.game in (None, one.game) and self.build in (None, one.build)


@dataclass(frozen=True, slots=True)
class RunEntry:
    id: str
    start: datetime
    end: datetime
    record: RunRecord | None  # None while it is going on, or if it was killed
    incidents: list[IncidentRecord]


@dataclass(frozen=True, slots=True)
class Contents:
    out: Path
    issues: list[Issue]  # the worst first, each with only its incidents in scope
    runs: list[RunEntry]  # oldest first
    problems: list[str]
    whole: Mapping[str, Issue] = field(default_factory=dict)  # whatever the scope, by id
    order: BuildOrder = field(default_factory=lambda: BuildOrder([], []))


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A store at one moment."""

    out: Path
    issues: dict[str, Issue]
    runs: list[RunRecord]
    problems: list[str]
    unfinished: list[RunRecord]
    order: BuildOrder

    @classmethod
    def read(cls, store: Store) -> Self:
        # Runs come first: one that ends meanwhile must not be listed without its last incidents.
        runs, listing = store.runs(), list_issues(store)
        issues = {issue.id: issue for issue in listing.issues}
        problems = [*listing.problems, *runs.problems]
        order = BuildOrder(listing.issues, runs.runs)
        return cls(store.out, issues, runs.runs, problems, runs.unfinished, order)

    def within(self, scope: Scope) -> Contents:
        again = {id_: r.id for r in self.runs if scope.has_run(r.id) for id_ in r.seen_before}
        issues = [part for issue in self.issues.values() if (part := _narrow(issue, scope, again))]
        issues.sort(key=lambda issue: (-rank(issue.severity), -len(issue.incidents)))
        records = (saved.record for issue in issues for saved in issue.incidents)
        runs = _runs(self.runs, self.unfinished, records, scope)
        return Contents(self.out, issues, runs, self.problems, self.issues, self.order)


def file_of(saved: Saved, name: str) -> Path | None:
    """None if it is gone. A link is not followed: folders are copied in from anywhere."""
    path = saved.folder / name
    try:
        return path if not path.is_symlink() and path.is_file() else None
    except OSError:
        return None


def _narrow(issue: Issue, scope: Scope, again: Mapping[str, str]) -> Issue | None:
    """`again` gives the run in scope that saw an earlier scan's incident again."""
    own = tuple(
        saved if scope.has_run(saved.record.run) else _in_run(saved, again[saved.record.id])
        for saved in issue.incidents
        if scope.has(saved.record) and (scope.has_run(saved.record.run) or saved.record.id in again)
    )
    if not own or own == issue.incidents:
        return issue if own else None
    ranked, folders = best_first(own, issue.kind), {saved.folder for saved in own}
    if any(saved is issue.best for saved in own):
        ranked.insert(0, issue.best)
    return replace(
        issue,
        incidents=own,
        best=next((saved for saved in ranked if file_of(saved, CLIP)), ranked[0]),
        severity=issue.chosen_severity or highest_severity(own),
        silenced=tuple(saved for saved in issue.silenced if saved.folder in folders),
    )


def _in_run(saved: Saved, run: str) -> Saved:
    return Saved(saved.record.model_copy(update={"run": run}), saved.folder)


def _runs(
    ended: list[RunRecord],
    unfinished: list[RunRecord],
    records: Iterable[IncidentRecord],
    scope: Scope,
) -> list[RunEntry]:
    by_run: dict[str, list[IncidentRecord]] = defaultdict(list)
    for record in records:
        by_run[record.run].append(record)
    runs = []
    begun = {run.id: run.started for run in unfinished if scope.has_run(run.id)}
    for run in (run for run in ended if run.id not in begun):
        own, streams = by_run.pop(run.id, []), [one for one in run.streams if scope.has(one)]
        # A run that no frame reached names no game, so it may have been meant for any.
        if scope.has_run(run.id) and (own or streams or not run.streams):
            narrowed = run.model_copy(update={"streams": streams})
            runs.append(RunEntry(run.id, run.started, max(run.started, run.ended), narrowed, own))
    for id_ in by_run.keys() | begun.keys():
        own = by_run[id_]
        times = [record.wall_time for record in own] + ([begun[id_]] if id_ in begun else [])
        runs.append(RunEntry(id_, min(times), max(times) + timedelta(seconds=1), None, own))
    return sorted(runs, key=lambda run: run.start)
