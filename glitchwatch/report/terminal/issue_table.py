"""What `glitchwatch issues` prints."""

from collections import Counter
from collections.abc import Sequence

from glitchwatch.core.kinds import CRASH, MANUAL, REGRESSION
from glitchwatch.issues import DISMISSED, RESOLVED, STATUSES, Issue
from glitchwatch.report import wording
from glitchwatch.report.history import events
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


def print_silenced(issues: Sequence[Issue]) -> None:
    """The incidents that raised no alarm, under the issue that hid them."""
    for issue in issues:
        say(f"{issue.id}  {issue.title}: {_status(issue)}, silenced {_silenced(issue)}")
        print_incidents(issue.silenced)
        say("")
    say("To bring back an issue: glitchwatch issues ID --reopen")
    say("To bring back only some incidents: glitchwatch issues ID --split INCIDENT...")


def _silenced(issue: Issue) -> str:
    last = issue.silenced[-1].record.wall_time
    return f"{wording.count(len(issue.silenced), 'incident')}, the last on {last:%Y-%m-%d %H:%M}"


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
        *([("Silenced", _silenced(issue))] if issue.silenced else []),
        *(("History", f"{each.time:%Y-%m-%d %H:%M} {each.text}") for each in events(issue)),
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
