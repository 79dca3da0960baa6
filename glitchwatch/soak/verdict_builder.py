"""Gives a soak's verdict, at its end or so far."""

from collections.abc import Sequence
from dataclasses import replace

from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.core.kinds import CRASH
from glitchwatch.daemon.server import Daemon
from glitchwatch.issues import NEW, Issue, list_issues
from glitchwatch.issues.build_order import BuildOrder
from glitchwatch.soak.supervisor import Supervisor
from glitchwatch.soak.verdict import Case, Criteria, Verdict, cases_of, shortfalls_of
from glitchwatch.store.record import RunRecord

UNFINISHED = "The run is still going, or was killed before it could finish."


class VerdictBuilder:
    def __init__(self, daemon: Daemon, supervisor: Supervisor, criteria: Criteria) -> None:
        self._daemon, self._supervisor, self._criteria = daemon, supervisor, criteria

    def so_far(self) -> Verdict:
        return self._verdict(self.record_so_far(), [UNFINISHED])

    def final(
        self, run: RunRecord, failures: Sequence[str], stopped_by: str | None = None
    ) -> Verdict:
        """`failures` are what went wrong in the running of it."""
        why = "" if failures else self._supervisor.why_no_picture()
        shortfalls = shortfalls_of(run, self._supervisor.totals(), self._criteria, why, stopped_by)
        return replace(self._verdict(run, [*failures, *shortfalls]), stopped_by=stopped_by)

    def record_so_far(self) -> RunRecord:
        return self._daemon.run.account(self._daemon.accounts())

    def _verdict(self, run: RunRecord, shortfalls: list[str]) -> Verdict:
        totals, store = self._supervisor.totals(), self._daemon.run.store
        issues: list[Issue] = []
        order = None
        try:
            issues = list_issues(store).issues if store and run.incidents else []
            if store and issues and self._criteria.fail_on == NEW:
                order = BuildOrder(issues, [*store.runs().runs, run])
        except (GlitchwatchError, OSError) as error:
            shortfalls.append(f"Its incidents cannot be listed: {explain(error)}.")
        cases = cases_of(run, issues, self._criteria, order)
        listed = sum(_heard(case, run) for case in cases)
        if (lost := run.incidents - run.incidents_unsaved - listed) > 0:
            shortfalls.append(f"{lost:,} of its incidents are no longer in their folders.")
        crashes = sum(saved.record.kind == CRASH for case in cases for saved in case.incidents)
        has_lost_crash = totals.crashes > crashes
        return Verdict(run, totals, self._criteria, cases, tuple(shortfalls), has_lost_crash)


def _heard(case: Case, run: RunRecord) -> int:
    """How many of its incidents the run counted: silenced ones are counted apart."""
    silenced = sum(run.silenced.get(id_, 0) for id_ in {case.issue.id, *case.issue.aliases})
    return max(0, len(case.incidents) - silenced)
