"""Takes `issues` through listing, showing and changing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import REGRESSION
from glitchwatch.issues import CONFIRMED, DISMISSED, NEW, RESOLVED, Issue, list_issues
from glitchwatch.issues.decisions import Changed, decide
from glitchwatch.issues.merging import merge
from glitchwatch.issues.remarks import Remarks
from glitchwatch.issues.splitting import split
from glitchwatch.issues.stored import DECIDE
from glitchwatch.issues.undo import undo
from glitchwatch.report.history import describe
from glitchwatch.report.terminal.console import say, say_json, warn
from glitchwatch.report.terminal.issue_table import (
    outcome,
    print_issue,
    print_issues,
    print_silenced,
)
from glitchwatch.report.wording import count, status_word
from glitchwatch.store.folders import Store

_STATUS_OF = {
    "confirm": CONFIRMED,
    "dismiss": DISMISSED,
    "accept": DISMISSED,
    "resolve": RESOLVED,
    "reopen": NEW,
}


@dataclass(frozen=True, slots=True)
class Filter:
    game: str | None
    build: str | None
    kind: str | None
    statuses: Sequence[str] | None
    silenced: bool = False

    def passes(self, issue: Issue) -> bool:
        names = {issue.status, status_word(issue.kind, issue.status)}
        return (
            self.game in (None, issue.game)
            and self.build in (None, *issue.builds)
            and self.kind in (None, issue.kind)
            and (not self.silenced or bool(issue.silenced))
            and (not self.statuses or not names.isdisjoint(self.statuses))
        )


@dataclass(frozen=True, slots=True)
class Decision:
    verb: str | None  # a key of _STATUS_OF, merge, split or undo. None for remarks alone
    remarks: Remarks
    fixed_in: str | None


def list_all(store: Store, wanted: Filter, json: bool) -> int:
    """Returns the exit code."""
    listing = list_issues(store)
    issues = list(filter(wanted.passes, listing.issues))
    if json:
        for issue in issues:
            say_json(issue.to_fields())
    elif issues and wanted.silenced:
        print_silenced(issues)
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


def change(store: Store, ids: Sequence[str], decision: Decision, json: bool) -> None:
    """Every id is looked up before any issue is changed."""
    if decision.verb == "undo":
        return _undo(store, ids, json)
    listing = list_issues(store)
    if decision.verb == "split":
        return _split(store, listing.find(ids[0]), ids[1:], decision.remarks, json)
    issues = list({issue.id: issue for issue in map(listing.find, ids)}.values())
    if decision.verb == "merge":
        return _merge(store, issues, decision.remarks, json)
    if decision.verb == "accept":
        _require_regressions(issues)
    status = _STATUS_OF.get(decision.verb or "")
    for changed in decide(store, issues, status, decision.remarks, decision.fixed_in):
        say_json(changed.issue.to_fields()) if json else say(_outcome(changed, status))
    return None


def _outcome(changed: Changed, status: str | None) -> str:
    issue = changed.issue
    if status:
        return outcome(issue)
    if changed.number is None:
        return f"Issue {issue.id} is like that already."
    return f"Issue {issue.id}: {describe(issue.kind, issue.history[changed.number])}"


def _merge(store: Store, issues: Sequence[Issue], remarks: Remarks, json: bool) -> None:
    whole = merge(store, issues, remarks).issue
    if json:
        return say_json(whole.to_fields())
    others, size = ", ".join(each.id for each in issues[1:]), len(whole.incidents)
    say(f"Merged {others} into {whole.id}, which has {count(size, 'incident')}: {whole.title}")
    return say(outcome(whole))


def _split(store: Store, issue: Issue, names: Sequence[str], remarks: Remarks, json: bool) -> None:
    old, new = split(store, issue, names, remarks)
    if json:
        for each in (old.issue, new):
            say_json(each.to_fields())
    else:
        say(f"Split {count(len(new.incidents), 'incident')} off as issue {new.id}: {new.title}")
        say(f"Issue {old.issue.id} keeps {len(old.issue.incidents):,}.")


def _undo(store: Store, ids: Sequence[str], json: bool) -> None:
    listing = list_issues(store)
    emptied = {stored.id: stored for stored in listing.silencing}
    named = (emptied.get(which) or listing.find(which) for which in ids)
    undone = undo(store, [(issue, None) for issue in {one.id: one for one in named}.values()])
    issues = {issue.id: issue for issue in list_issues(store).issues}
    for stored in undone:
        issue, taken_back = issues.get(stored.id), stored.history[stored.history[-1].undoes or 0]
        if json:
            bare = {"id": stored.id, "status": stored.decided, "incidents": []}
            say_json(issue.to_fields() if issue else bare)
            continue
        if taken_back.action != DECIDE:
            say(f"Undone: {describe(issue.kind if issue else '', taken_back)}")
        say(outcome(issue) if issue else f"Issue {stored.id} is {stored.decided}.")


def _require_regressions(issues: Iterable[Issue]) -> None:
    for issue in issues:
        if issue.kind != REGRESSION:
            raise GlitchwatchError(
                f"--accept is for a change from the baseline, and issue {issue.id} is of the kind "
                f"{issue.kind}. If it is intended, use --dismiss. Nothing was changed."
            )
