"""Files an issue to GitHub, Jira Cloud, a zip or a webhook. See docs/triage.md."""

from glitchwatch.report.filing.announcer import Announcer
from glitchwatch.report.filing.destination import Destination, destinations, file_issue, preview
from glitchwatch.report.filing.outcome import Filed, Preview

__all__ = [
    "Announcer",
    "Destination",
    "Filed",
    "Preview",
    "destinations",
    "file_issue",
    "preview",
]
