"""Takes back a change to an issue."""

from collections.abc import Sequence

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import catalogue
from glitchwatch.issues.editing import editing, read_again
from glitchwatch.issues.issue import Issue
from glitchwatch.issues.listing import find_issue
from glitchwatch.issues.merging import undo_merge
from glitchwatch.issues.splitting import undo_split
from glitchwatch.issues.stored import DECIDE, MERGE, SPLIT, Change, IssueRecord
from glitchwatch.store.folders import Store

Target = tuple[Issue | IssueRecord, int | None]  # with the change's number, or None for the latest


def undo_status(store: Store, issue: Issue) -> Issue:
    """The latest change that stands, whatever it was."""
    (stored,) = undo(store, [(issue, None)])
    return find_issue(store, stored.id) if regroups(stored) else Issue.of(stored, issue.incidents)


def undo(store: Store, targets: Sequence[Target]) -> list[IssueRecord]:
    """Checks every change before it takes any back. Gives each issue as it is afterwards."""
    with editing(store):
        numbers = [_number(read_again(store, issue), number) for issue, number in targets]
        after: dict[str, IssueRecord] = {}
        for (issue, _), number in zip(targets, numbers, strict=True):
            if not any(issue.id in (done.id, *done.aliases) for done in after.values()):
                stored = _take_back(store, read_again(store, issue), number)
                after[stored.id] = stored  # both sides of a split may have been named
        return list(after.values())


def regroups(stored: IssueRecord) -> bool:
    """Whether its latest change moved incidents, so that only a new listing has them right."""
    return stored.history[-1].action in (MERGE, SPLIT)


def _take_back(store: Store, stored: IssueRecord, number: int) -> IssueRecord:
    action = stored.history[number].action
    if action == MERGE:
        return undo_merge(store, stored, number)
    if action == SPLIT:
        return undo_split(store, stored, number)
    stored = stored.with_change(action=action, undo=True, undoes=number)
    catalogue.write(store, stored)
    return stored


def _number(stored: IssueRecord, wanted: int | None) -> int:
    active = stored.active_changes
    if wanted is None and not active:
        raise GlitchwatchError(f"Nothing is decided about issue {stored.id}, so nothing is undone.")
    number = max(active) if wanted is None else wanted
    if number not in active:
        raise GlitchwatchError(f"That change to issue {stored.id} has been undone already.")
    later = (change for other, change in active.items() if other > number)
    if any(_subjects(change) & _subjects(active[number]) for change in later):
        raise GlitchwatchError(
            f"Issue {stored.id} has been changed again since. See its history, and undo that first."
        )
    return number


def _subjects(change: Change) -> set[str]:
    """A note overrules nothing, so it stands in the way of no undo."""
    subjects = {
        "status": change.action == DECIDE,
        "incidents": change.action in (MERGE, SPLIT),
        "title": change.title,
        "severity": change.severity,
    }
    return {name for name, is_changed in subjects.items() if is_changed}
