"""Whether a soak has passed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from glitchwatch.core.kinds import CRASH
from glitchwatch.core.severity import CRITICAL
from glitchwatch.issues import DISMISSED, Issue
from glitchwatch.issues.build_order import BuildOrder
from glitchwatch.issues.issue import highest_severity, rank
from glitchwatch.issues.standing import KNOWN, Standing, fails, standing_of
from glitchwatch.soak.totals import Totals
from glitchwatch.store.index import Saved
from glitchwatch.store.record import RunRecord
from glitchwatch.store.shortfalls import (
    ENOUGH_PLAY,
    baseline_share,
    lack_of_baseline,
    lack_of_play,
    losses,
)

PASSED, FOUND, INCONCLUSIVE = 0, 1, 2  # the exit codes


@dataclass(frozen=True, slots=True)
class Criteria:
    fail_on: str | None  # the lowest severity that fails the run, "new", or None for never
    min_examined: float  # of the time that the game ran
    duration_s: float | None = None

    def is_failed_by(self, severity: str, standing: Standing | None = None) -> bool:
        return fails(self.fail_on, severity, standing)


@dataclass(frozen=True, slots=True)
class Case:
    """An issue, as this run saw it."""

    issue: Issue
    incidents: tuple[Saved, ...]
    severity: str
    fails: bool
    standing: Standing | None = None  # with --fail-on new

    @property
    def is_known(self) -> bool:
        return self.standing is not None and self.standing.name == KNOWN

    @property
    def label(self) -> str:
        """Its standing comes first, since a known issue that nobody has triaged has status new."""
        is_judged = self.standing and (self.fails or self.is_known)
        return str(self.standing) if is_judged else self.issue.status


@dataclass(frozen=True, slots=True)
class Verdict:
    run: RunRecord
    totals: Totals
    criteria: Criteria
    cases: tuple[Case, ...]
    shortfalls: tuple[str, ...]  # each reason why the run cannot be called clean
    has_lost_crash: bool = False  # one could not be saved, so it is in no case
    stopped_by: str | None = None  # such as SIGTERM

    @property
    def exit_code(self) -> int:
        failing = [case for case in self.cases if case.fails]
        has_crashed = any(case.issue.kind == CRASH for case in failing)
        if has_crashed or (self.has_lost_crash and self.criteria.is_failed_by(CRITICAL)):
            return FOUND
        return INCONCLUSIVE if self.shortfalls else FOUND if failing else PASSED

    @property
    def coverage(self) -> str:
        totals = self.totals
        share = (
            f"{int(totals.examined_share * 100)}% of the {totals.ran_s:,.1f} s that the game ran"
        )
        stop = f" The run was stopped by {self.stopped_by}." if self.stopped_by else ""
        return (
            f"Examined {share}, in {totals.launches} launch{'es' * (totals.launches != 1)}.{stop}"
        )

    def record(self) -> RunRecord:
        return self.run.model_copy(
            update={"soak": self._fields(), "shortfalls": list(self.shortfalls)}
        )

    def _fields(self) -> dict[str, Any]:
        totals = self.totals
        return {
            "exit_code": self.exit_code,
            "launches": totals.launches,
            "crashes": totals.crashes,
            "ran_s": round(totals.ran_s, 3),
            "examined_s": round(totals.examined_s, 3),
            "locked_s": round(totals.locked_s, 3),
            "stopped_by": self.stopped_by,
            "shortfalls": list(self.shortfalls),
            "failing_issues": [case.issue.id for case in self.cases if case.fails],
            "known_issues": [case.issue.id for case in self.cases if case.is_known],
        }


def cases_of(
    run: RunRecord, issues: Sequence[Issue], criteria: Criteria, order: BuildOrder | None = None
) -> tuple[Case, ...]:
    """The failing first, then the worst. One that was dismissed during the run does not fail it.

    With an `order`, each has its standing.
    """
    cases = []
    for issue in issues:
        if own := tuple(saved for saved in issue.incidents if saved.record.run == run.id):
            severity = issue.chosen_severity or highest_severity(own)
            standing = _standing(issue, own, order) if order else None
            is_failing = criteria.is_failed_by(severity, standing) and issue.status != DISMISSED
            cases.append(Case(issue, own, severity, is_failing, standing))
    cases.sort(key=lambda case: (not case.fails, -rank(case.severity), -len(case.incidents)))
    return tuple(cases)


def _standing(issue: Issue, own: Sequence[Saved], order: BuildOrder) -> Standing:
    """A game names its own build, and may be replaced during the night."""
    builds = dict.fromkeys(saved.record.build for saved in own)
    each = [standing_of(issue, build, order.before(issue.game, build)) for build in builds]
    return max(each, key=lambda standing: standing.fails)


def shortfalls_of(
    run: RunRecord,
    totals: Totals,
    criteria: Criteria,
    why_no_picture: str,
    stopped_by: str | None = None,
) -> list[str]:
    found, clock_s = [], (run.ended - run.started).total_seconds()
    locked = f"The screen was locked for {totals.locked_s:,.0f} s." if totals.locked_s else ""
    causes = " ".join(filter(None, [locked, why_no_picture]))
    if not totals.examined_s:
        found.append(f"Nothing of the game was examined. {causes}".rstrip())
    elif totals.examined_share < criteria.min_examined:
        causes = causes or _cause_of_gaps(run)
        found.append(
            f"Too little was examined: {int(totals.examined_share * 100)}% of the time that the"
            f" game ran, where --min-examined asks for {criteria.min_examined:.0%}. {causes}"
        )
    elif totals.launches > 2 and totals.examined_s < min(0.5, criteria.min_examined) * clock_s:
        found.append(
            f"Too little was examined: {totals.examined_s:,.0f} s of {clock_s:,.0f} s by the clock."
            f" The rest went on starting the game, {totals.launches:,} times. See its log."
        )
    elif (
        run.streams
        and (lack := lack_of_play(run.streams, min(ENOUGH_PLAY, criteria.min_examined), math.inf))
    ) or (lack := lack_of_baseline(baseline_share(run.streams))):
        found.append(lack)
    if stopped_by and criteria.duration_s and clock_s < criteria.min_examined * criteria.duration_s:
        found.append(
            f"Too little was examined: {stopped_by} interrupted the run after {clock_s:,.0f} s"
            f" of the {criteria.duration_s:,.0f} s that --duration asks for."
        )
    return found + losses(run)


def _cause_of_gaps(run: RunRecord) -> str:
    skipped = sum(stream.frames_skipped for stream in run.streams)
    if 2 * skipped > sum(stream.frames_examined for stream in run.streams):
        return "The detector could not keep up. Try a GPU, or a smaller picture."
    return "The game was out of view or sent no frames, or its capture was down."
