"""Takes `issues` through listing, showing and deciding."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import REGRESSION
from glitchwatch.issues import (
    CONFIRMED,
    DISMISSED,
    RESOLVED,
    Issue,
    list_issues,
    set_status,
    undo_status,
)
from glitchwatch.issues.decisions import undo_stored
from glitchwatch.report.terminal.console import say, say_json, warn
from glitchwatch.report.terminal.issue_table import outcome, print_issue, print_issues
from glitchwatch.report.wording import status_word
from glitchwatch.store.folders import Store

_STATUS_OF = {"confirm": CONFIRMED, "dismiss": DISMISSED, "accept": DISMISSED, "resolve": RESOLVED}


@dataclass(frozen=True, slots=True)
class Filter:
    game: str | None
    build: str | None
    kind: str | None
    statuses: Sequence[str] | None

    def passes(self, issue: Issue) -> bool:
        names = {issue.status, status_word(issue.kind, issue.status)}
        return (
            self.game in (None, issue.game)
            and self.build in (None, *issue.builds)
            and self.kind in (None, issue.kind)
            and (not self.statuses or not names.isdisjoint(self.statuses))
        )


@dataclass(frozen=True, slots=True)
class Decision:
    verb: str  # confirm, dismiss, accept, resolve or undo
    note: str | None
    fixed_in: str | None


def list_all(store: Store, wanted: Filter, json: bool) -> int:
    """Returns the exit code."""
    listing = list_issues(store)
    issues = list(filter(wanted.passes, listing.issues))
    if json:
        for issue in issues:
            say_json(issue.to_fields())
    elif issues:
        print_issues(issues)
    elif listing.issues:
        say(f"No issues in {store.out} match. Without a filter there are {len(listing.issues):,}.")
    else:
        say(f"No issues in {store.out}.")
    if not json and (ids := ", ".join(stored.id for stored in listing.silencing)):
        say(f"Dismissed issues whose incidents were deleted silence until --undo: {ids}.")
    for problem in listing.problems:
        warn(problem)
    return 2 if listing.problems else 0


def show(store: Store, ids: Sequence[str], json: bool) -> None:
    listing = list_issues(store)
    for issue in [listing.find(which) for which in ids]:
        say_json(issue.to_fields()) if json else print_issue(issue)


def decide(store: Store, ids: Sequence[str], decision: Decision, json: bool) -> None:
    """Every id is looked up before any issue is changed."""
    listing, undo = list_issues(store), decision.verb == "undo"
    emptied = [stored for stored in listing.silencing if undo and stored.id in ids]
    others = [which for which in ids if all(stored.id != which for stored in emptied)]
    issues = {issue.id: issue for issue in map(listing.find, others)}.values()
    if decision.verb == "accept":
        _require_regressions(issues)
    for issue in issues:
        if undo:
            issue = undo_status(store, issue)
        else:
            status = _STATUS_OF[decision.verb]
            issue = set_status(store, issue, status, decision.note, decision.fixed_in)
        say_json(issue.to_fields()) if json else say(outcome(issue))
    for stored in emptied:
        status = undo_stored(store, stored).decided
        fields = {"id": stored.id, "status": status, "incidents": []}
        say_json(fields) if json else say(f"Issue {stored.id} is {status}.")


def _require_regressions(issues: Iterable[Issue]) -> None:
    for issue in issues:
        if issue.kind != REGRESSION:
            raise GlitchwatchError(
                f"--accept is for a change from the baseline, and issue {issue.id} is of the kind "
                f"{issue.kind}. If it is intended, use --dismiss. Nothing was changed."
            )
