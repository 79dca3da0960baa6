"""An issue's history in words, for the terminal and the page."""

from dataclasses import dataclass
from datetime import datetime

from glitchwatch.issues import NEW, Change, Issue
from glitchwatch.issues.stored import DECIDE, MERGE, SPLIT
from glitchwatch.report.wording import count, status_word


@dataclass(frozen=True, slots=True)
class Event:
    time: datetime
    text: str
    number: int | None = None  # of a change that can be undone


def events(issue: Issue, new_word: str = NEW) -> list[Event]:
    found = [
        Event(c.time, _line(issue, c, new_word), n if n in issue.active_changes else None)
        for n, c in enumerate(issue.history)
    ]
    inherited = (change for change in issue.notes if change not in issue.history)
    found += [Event(one.time, f"note on a merged issue: {one.note}") for one in inherited]
    found += [Event(one.time, f"filed as {one.key}") for one in issue.tickets]
    found += [Event(one.time, f"sent to {one.project}, with no answer") for one in issue.attempts]
    found += [Event(one.time, f"saved as a zip, with {one.incident}") for one in issue.exports]
    return sorted(found, key=lambda event: event.time)


def describe(kind: str, change: Change) -> str:
    parts = [
        _action(kind, change),
        change.title and f'renamed to "{change.title}"',
        change.severity and f"severity set to {change.severity}",
    ]
    text = ", ".join(filter(None, parts)) or "note"
    return f"{text}: {change.note}" if change.note else text


def _line(issue: Issue, change: Change, new_word: str) -> str:
    if not change.undo:
        return describe(issue.kind, change)
    if change.action == DECIDE or change.undoes not in range(len(issue.history)):
        status = new_word if change.status == NEW else status_word(issue.kind, change.status)
        return f"undone, back to {status}"
    return f"undone: {describe(issue.kind, issue.history[change.undoes or 0])}"


def _action(kind: str, change: Change) -> str:
    others = ", ".join(change.issues)
    if change.action == MERGE:
        return f"merged with {others}"
    if change.action == SPLIT:
        if change.incidents:
            return f"{count(len(change.incidents), 'incident')} split off as {others}"
        return f"split off from {others}"
    if change.action != DECIDE:
        return ""
    status = "reopened" if change.status == NEW else status_word(kind, change.status)
    return f"{status} in build {change.fixed_in}" if change.fixed_in else status
