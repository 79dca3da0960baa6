"""Records what people decide and say about issues."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable
from glitchwatch.issues import builds, catalogue
from glitchwatch.issues.editing import editing, read_again
from glitchwatch.issues.issue import Issue
from glitchwatch.issues.remarks import NO_REMARKS, Remarks
from glitchwatch.issues.stored import (
    CONFIRMED,
    DECIDE,
    DISMISSED,
    EDIT,
    NEW,
    RESOLVED,
    IssueRecord,
)
from glitchwatch.store.folders import Store


@dataclass(frozen=True, slots=True)
class Changed:
    issue: Issue  # afterwards
    number: int | None  # of the change, for an undo. None if the issue was like that already


def set_status(
    store: Store, issue: Issue, status: str, note: str | None = None, fixed_in: str | None = None
) -> Issue:
    return decide(store, [issue], status, Remarks(note=note or None), fixed_in)[0].issue


def decide(
    store: Store,
    issues: Sequence[Issue],
    status: str | None,
    remarks: Remarks = NO_REMARKS,
    fixed_in: str | None = None,
) -> list[Changed]:
    """Changes all of them or none. With no status, only the remarks are recorded.

    Setting what an issue has already changes nothing, so one undo always takes it back.
    """
    if status not in (None, NEW, CONFIRMED, DISMISSED, RESOLVED):
        raise GlitchwatchError(
            f'An issue cannot be set to "{printable(status or "")}". '
            "Confirm, dismiss or resolve it."
        )
    seen = _builds_in_seen_order(store) if status == RESOLVED else {}
    with editing(store):
        before = [read_again(store, issue) for issue in issues]
        after = []
        for issue, stored in zip(issues, before, strict=True):
            fields = _news(stored, remarks)
            has_status = status in (None, Issue.of(stored, issue.incidents).status)
            if status and (not has_status or remarks.note or fixed_in):
                fields |= {"action": DECIDE, "status": status}
                if status == RESOLVED:
                    fields |= _resolution(issue, seen.get(issue.game, []), fixed_in)
            after.append(stored.with_change(**{"action": EDIT} | fields) if fields else stored)
        _write_all(store, before, after)
    return [
        Changed(Issue.of(new, issue.incidents), None if new is old else len(old.history))
        for issue, old, new in zip(issues, before, after, strict=True)
    ]


def _news(stored: IssueRecord, remarks: Remarks) -> dict[str, Any]:
    present = {"title": stored.chosen("title"), "severity": stored.chosen("severity")}
    return {name: new for name, new in remarks.to_fields().items() if new != present.get(name)}


def _write_all(store: Store, before: list[IssueRecord], after: list[IssueRecord]) -> None:
    written = []
    try:
        for old, new in zip(before, after, strict=True):
            if new is not old:
                catalogue.write(store, new)
                written.append(old)
    except OSError:
        for old in written:
            catalogue.write(store, old)
        raise


def _builds_in_seen_order(store: Store) -> dict[str | None, list[str]]:
    """By game."""
    records = (saved.record for saved in store.listing().incidents)
    seen = [(record.wall_time, record.game, record.build) for record in records]
    seen += [(run.started, s.game, s.build) for run in store.runs().runs for s in run.streams]
    ordered: dict[str | None, dict[str, None]] = {}
    for _, game, build in sorted(seen, key=lambda each: (each[0], each[2] or "")):
        if build:
            ordered.setdefault(game, {})[build] = None
    return {game: list(names) for game, names in ordered.items()}


def _resolution(issue: Issue, in_seen_order: list[str], fixed_in: str | None) -> dict[str, Any]:
    return {
        "fixed_in": fixed_in,
        "old_builds": builds.up_to(issue.builds, in_seen_order),
        "last_run": issue.incidents[-1].record.run,
    }
