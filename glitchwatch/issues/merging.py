"""Makes several issues one, and takes that back.

The first issue's file holds the others whole, with their examples, so a later incident like any
of them joins it. Writing that file is the merge: a kill before or after leaves nothing half done.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable
from glitchwatch.issues import catalogue
from glitchwatch.issues.decisions import Changed
from glitchwatch.issues.editing import editing, read_again
from glitchwatch.issues.issue import Issue
from glitchwatch.issues.listing import find_issue
from glitchwatch.issues.matching import is_nearer
from glitchwatch.issues.remarks import NO_REMARKS, Remarks
from glitchwatch.issues.signature import signature_in
from glitchwatch.issues.stored import CONFIRMED, DISMISSED, MERGE, RESOLVED, IssueRecord
from glitchwatch.store.folders import Store
from glitchwatch.store.index import Saved
from glitchwatch.store.record import Signature


def merge(store: Store, issues: Sequence[Issue], remarks: Remarks = NO_REMARKS) -> Changed:
    """The first keeps its id and its decision."""
    issues = list({issue.id: issue for issue in issues}.values())
    if len(issues) < 2:
        raise GlitchwatchError("A merge takes two different issues or more. Give another one.")
    with editing(store):
        first, *others = (read_again(store, issue) for issue in issues)
        for other in others:
            _check(first, other)
        ids = [other.id for other in others]
        whole = holding(first, others).with_change(action=MERGE, issues=ids, **remarks.to_fields())
        write_holder(store, whole, others)
    return Changed(find_issue(store, whole.id), len(first.history))


def holding(issue: IssueRecord, others: Sequence[IssueRecord]) -> IssueRecord:
    aliases = list(dict.fromkeys([*issue.aliases, *_ids(others)]))
    return issue.model_copy(update={"aliases": aliases, "merged": [*issue.merged, *others]})


def write_holder(store: Store, whole: IssueRecord, others: Sequence[IssueRecord]) -> None:
    catalogue.write(store, whole)
    for other in others:  # so that whoever still has its id finds the issue without a listing
        with suppress(OSError):
            catalogue.write(store, other.model_copy(update={"merged_into": whole.id}))


def undo_merge(store: Store, whole: IssueRecord, number: int) -> IssueRecord:
    """Hold the lock. An incident that came since goes with the issue that it is most like."""
    change = whole.history[number]
    freed = [part for part in whole.merged if part.id in change.issues]
    freed_ids = set(_ids(freed))
    rest = {
        "merged": [part for part in whole.merged if part.id not in change.issues],
        "aliases": [alias for alias in whole.aliases if alias not in freed_ids],
    }
    left = whole.model_copy(update=rest).with_change(action=MERGE, undo=True, undoes=number)
    for part in freed:
        catalogue.write(store, part.model_copy(update={"merged_into": None}))
    for saved in store.listing().incidents:
        is_later = saved.record.issue == whole.id and saved.record.wall_time > change.time
        if is_later and (nearest := _nearest(saved, [left, *freed])) is not left:
            relabel(store, saved, nearest.id)
    catalogue.write(store, left)
    return left


def relabel(store: Store, saved: Saved, id_: str) -> None:
    store.edit(saved.folder.name, lambda _: {"issue": id_})


def examples_of(issue: IssueRecord) -> list[Signature]:
    return [example for part in issue.parts for example in part.examples]


def _nearest(saved: Saved, issues: Sequence[IssueRecord]) -> IssueRecord:
    nearest, signature = issues[0], signature_in(saved.record)
    for issue in issues[1:]:
        if signature and is_nearer(signature, examples_of(issue), examples_of(nearest)):
            nearest = issue
    return nearest


def _ids(issues: Iterable[IssueRecord]) -> list[str]:
    return [id_ for issue in issues for id_ in (issue.id, *issue.aliases)]


def _check(first: IssueRecord, other: IssueRecord) -> None:
    if first.game != other.game:
        games = " and ".join(f'"{printable(one.game or "")}"' for one in (first, other))
        raise GlitchwatchError(
            f"Issues {first.id} and {other.id} are of different games, {games}. "
            "Merge issues of one game."
        )
    if first.decided == DISMISSED and other.decided in (CONFIRMED, RESOLVED):
        raise GlitchwatchError(
            f"Issue {other.id} is {other.decided}, and merging it into the dismissed issue "
            f"{first.id} would silence it. Merge into {other.id} instead, or dismiss it first."
        )
