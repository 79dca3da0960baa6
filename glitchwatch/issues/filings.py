"""Records where an issue was filed. Each function returns the issue as it is afterwards."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from glitchwatch.issues import catalogue
from glitchwatch.issues.editing import editing, read_merged
from glitchwatch.issues.issue import Issue
from glitchwatch.issues.stored import Attempt, Export, IssueRecord, Ticket
from glitchwatch.store.folders import Store
from glitchwatch.store.index import Saved

_Edit = Callable[[IssueRecord], Mapping[str, Any]]
_Filing = TypeVar("_Filing", Ticket, Attempt)


def record_attempt(store: Store, issue: Issue, attempt: Attempt) -> Issue:
    """Before the request is sent. One attempt is kept for each tracker and project: the first."""

    def add(stored: IssueRecord) -> Mapping[str, Any]:
        is_first = _others(stored.attempts, attempt) == stored.attempts
        return {"attempts": [*stored.attempts, attempt]} if is_first else {}

    return _edit(store, issue, add, attempt)


def drop_attempt(store: Store, issue: Issue, attempt: Attempt) -> Issue:
    """The tracker is known not to have carried it out."""
    return _edit(store, issue, lambda one: {"attempts": _others(one.attempts, attempt)}, attempt)


def record_ticket(store: Store, issue: Issue, ticket: Ticket) -> Issue:
    """Takes the place of the ticket and the attempt for the same tracker and project."""

    def add(stored: IssueRecord) -> Mapping[str, Any]:
        tickets = [*_others(stored.tickets, ticket), ticket]
        return {"tickets": tickets, "attempts": _others(stored.attempts, ticket)}

    return _edit(store, issue, add, ticket)


def record_export(store: Store, issue: Issue, shown: Saved) -> Issue:
    export = Export(incident=shown.record.id)
    return _edit(store, issue, lambda stored: {"exports": [*stored.exports, export]})


def choose_best(store: Store, issue: Issue, best: Saved) -> Issue:
    """The incident that its ticket shows."""
    return _edit(store, issue, lambda _: {"best": best.record.id})


def _edit(store: Store, issue: Issue, changes: _Edit, at: Ticket | Attempt | None = None) -> Issue:
    """Changes the part that is filed `at` that place, which keeps its ticket after an undo."""
    with editing(store):
        stored = read_merged(store, issue)
        filed = [part for part in stored.parts if at and _others(part.tickets, at) != part.tickets]
        filed += [p for p in stored.parts if at and _others(p.attempts, at) != p.attempts]
        holder = filed[0] if filed else stored
        if update := changes(holder):
            stored = stored.with_parts(lambda part: update if part is holder else {})
            catalogue.write(store, stored)
    return Issue.of(stored, issue.incidents)


def _others(filings: Sequence[_Filing], one: Ticket | Attempt) -> list[_Filing]:
    return [each for each in filings if (each.tracker, each.project) != (one.tracker, one.project)]
