"""Issues: the incidents of one bug, and what people decided about it. See docs/triage.md."""

from glitchwatch.issues.decisions import set_status
from glitchwatch.issues.filings import drop_attempt, record_attempt, record_ticket
from glitchwatch.issues.issue import Issue
from glitchwatch.issues.listing import IssueListing, find_issue, list_issues
from glitchwatch.issues.stored import (
    CONFIRMED,
    DISMISSED,
    NEW,
    REGRESSED,
    RESOLVED,
    STATUSES,
    Attempt,
    Change,
    Ticket,
)
from glitchwatch.issues.undo import undo_status

__all__ = [
    "CONFIRMED",
    "DISMISSED",
    "NEW",
    "REGRESSED",
    "RESOLVED",
    "STATUSES",
    "Attempt",
    "Change",
    "Issue",
    "IssueListing",
    "Ticket",
    "drop_attempt",
    "find_issue",
    "list_issues",
    "record_attempt",
    "record_ticket",
    "set_status",
    "undo_status",
]
