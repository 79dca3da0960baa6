"""What `glitchwatch issues` prints."""

from collections import Counter
from collections.abc import Sequence

from glitchwatch.core.kinds import CRASH, MANUAL, REGRESSION
from glitchwatch.issues import DISMISSED, RESOLVED, STATUSES, Change, Issue
from glitchwatch.report import wording
from glitchwatch.report.terminal.console import say
from glitchwatch.report.terminal.incident_table import print_incidents
from glitchwatch.report.terminal.table import print_columns

_HEADINGS = "Issue", "Status", "Severity", "Seen", "Last seen", "Game, build", "Title"


def print_issues(issues: Sequence[Issue]) -> None:
    """Those that need attention come first."""
    ordered = sorted(issues, key=lambda issue: issue.status in (DISMISSED, RESOLVED))
    print_columns([_HEADINGS, *map(_row, ordered)])
    statuses = Counter(map(_status, issues))
    words = *STATUSES, wording.ACCEPTED
    parts = ", ".join(f"{statuses[word]:,} {word}" for word in words if statuses[word])
    incidents = wording.count(sum(len(issue.incidents) for issue in issues), "incident")
    say(f"{wording.count(len(issues), 'issue')} from {incidents}: {parts}.")


def print_issue(issue: Issue) -> None:
    say(f"{issue.id}  {issue.title}")
    facts = [
        ("Status", _status(issue)),
        ("Severity", issue.severity),
        ("Game", issue.game or "-"),
        ("Builds", ", ".join(issue.builds) or "-"),
        ("Seen", f"{issue.first_seen:%Y-%m-%d %H:%M} to {issue.last_seen:%Y-%m-%d %H:%M}"),
        ("Best", str(issue.best.folder)),
        *(("Ticket", f"{ticket.key} {ticket.url}") for ticket in issue.tickets),
        *(("History", _change(issue.kind, change)) for change in issue.history),
    ]
    print_columns(facts)
    say("")
    print_incidents(issue.incidents)


def outcome(issue: Issue) -> str:
    """What a decision has done."""
    text = f"Issue {issue.id} is {_status(issue)}."
    if issue.status != DISMISSED:
        return text
    if issue.kind in (CRASH, MANUAL):
        return f"{text} Crashes and manual clips are never silenced."
    runs = f"runs of {issue.game}" if issue.game else "runs that name no game"
    if issue.kind == REGRESSION:
        return (
            f"{text} This change is silenced in {runs} that use this folder, and the next "
            "--save-baseline holds the new look; --undo takes the decision back."
        )
    return f"{text} Similar incidents are silenced in {runs}; --undo takes that back."


def _status(issue: Issue) -> str:
    return wording.status_word(issue.kind, issue.status)


def _row(issue: Issue) -> tuple[str, ...]:
    labels = ", ".join(label for label in (issue.game, *issue.builds[-1:]) if label) or "-"
    seen = f"{len(issue.incidents):,}", f"{issue.last_seen:%m-%d %H:%M}"
    filed = "".join(f" [{ticket.key}]" for ticket in issue.tickets)
    return issue.id, _status(issue), issue.severity, *seen, labels, issue.title + filed


def _change(kind: str, change: Change) -> str:
    status = wording.status_word(kind, change.status)
    text = f"{change.time:%Y-%m-%d %H:%M} {'undone, back to ' * change.undo}{status}"
    text += f" in {change.fixed_in}" if change.fixed_in else ""
    return f"{text}: {change.note}" if change.note else text
