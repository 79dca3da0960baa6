"""Records what people decide about an issue, and where they filed it.

Each function reads the issue's file again under the store's lock, and returns the issue as it is
afterwards.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable
from glitchwatch.issues import builds, catalogue
from glitchwatch.issues.issue import Issue
from glitchwatch.issues.stored import (
    CONFIRMED,
    DISMISSED,
    NEW,
    RESOLVED,
    Attempt,
    Change,
    IssueRecord,
    Ticket,
)
from glitchwatch.store.folders import Store

Edit = Callable[[IssueRecord], Mapping[str, Any]]

_Filing = TypeVar("_Filing", Ticket, Attempt)


def set_status(
    store: Store, issue: Issue, status: str, note: str | None = None, fixed_in: str | None = None
) -> Issue:
    """Setting the status that it has changes nothing, so one undo always takes it back."""
    if status not in (NEW, CONFIRMED, DISMISSED, RESOLVED):
        raise GlitchwatchError(
            f'An issue cannot be set to "{printable(status)}". Confirm, dismiss or resolve it.'
        )
    facts = _resolution(store, issue, fixed_in) if status == RESOLVED else {}

    def add(stored: IssueRecord) -> Mapping[str, Any]:
        if Issue.of(stored, issue.incidents).status == status and not (note or fixed_in):
            return {}
        change = Change.model_validate({"status": status, "note": note, **facts})
        return {"history": [*stored.history, change]}

    return _edit(store, issue, add)


def undo_status(store: Store, issue: Issue) -> Issue:
    return _edit(store, issue, _undoing)


def undo_stored(store: Store, stored: IssueRecord) -> IssueRecord:
    """For an issue that has no incident left."""
    return _edit_file(store, stored.id, stored.game, _undoing)


def _undoing(stored: IssueRecord) -> Mapping[str, Any]:
    if not (active_changes := stored.active_changes):
        raise GlitchwatchError(f"Nothing is decided about issue {stored.id}, so nothing is undone.")
    status = active_changes[-2].status if len(active_changes) > 1 else NEW
    return {"history": [*stored.history, Change.model_validate({"status": status, "undo": True})]}


def record_attempt(store: Store, issue: Issue, attempt: Attempt) -> Issue:
    """Before the request is sent. One attempt is kept for each tracker and project: the first."""

    def add(stored: IssueRecord) -> Mapping[str, Any]:
        is_first = _others(stored.attempts, attempt) == stored.attempts
        return {"attempts": [*stored.attempts, attempt]} if is_first else {}

    return _edit(store, issue, add)


def drop_attempt(store: Store, issue: Issue, attempt: Attempt) -> Issue:
    """The tracker is known not to have carried it out."""
    return _edit(store, issue, lambda stored: {"attempts": _others(stored.attempts, attempt)})


def record_ticket(store: Store, issue: Issue, ticket: Ticket) -> Issue:
    """Takes the place of the ticket and the attempt for the same tracker and project."""

    def add(stored: IssueRecord) -> Mapping[str, Any]:
        tickets = [*_others(stored.tickets, ticket), ticket]
        return {"tickets": tickets, "attempts": _others(stored.attempts, ticket)}

    return _edit(store, issue, add)


def _edit_file(store: Store, id_: str, game: str | None, changes: Edit) -> IssueRecord:
    try:
        with store.locked():
            exists = catalogue.path_of(store, id_).exists()
            stored = catalogue.read(store, id_) if exists else IssueRecord(id=id_, game=game)
            if update := changes(stored):
                stored = stored.model_copy(update=update)
                catalogue.write(store, stored)
    except OSError as error:
        raise GlitchwatchError(
            f"Issue {id_} cannot be changed in {store.out}: {error.strerror or error}. "
            "Check that disk and folder."
        ) from error
    return stored


def _edit(store: Store, issue: Issue, changes: Edit) -> Issue:
    return Issue.of(_edit_file(store, issue.id, issue.game, changes), issue.incidents)


def _others(filings: Sequence[_Filing], one: Ticket | Attempt) -> list[_Filing]:
    return [each for each in filings if (each.tracker, each.project) != (one.tracker, one.project)]


def _resolution(store: Store, issue: Issue, fixed_in: str | None) -> dict[str, Any]:
    records = (saved.record for saved in store.listing().incidents)
    seen = [(record.wall_time, record.game, record.build) for record in records]
    seen += [(run.started, s.game, s.build) for run in store.runs().runs for s in run.streams]
    named = [(time, build) for time, game, build in seen if build and game == issue.game]
    in_seen_order = list(dict.fromkeys(build for _, build in sorted(named)))
    return {
        "fixed_in": fixed_in,
        "old_builds": builds.up_to(issue.builds, in_seen_order),
        "last_run": issue.incidents[-1].record.run,
    }
