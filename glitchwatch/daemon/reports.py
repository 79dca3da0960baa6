"""Reads the title and severity of a marker that is a report."""

from glitchwatch.core.severity import MEDIUM, SEVERITIES
from glitchwatch.sdk import protocol
from glitchwatch.store.scrubber import scrub

MAX_TITLE_LENGTH = 200  # characters
UNTITLED = "Reported by the game"


def is_report(marker: protocol.Marker) -> bool:
    return marker.data.get(protocol.REPORT) is not None


def title_of(marker: protocol.Marker) -> str:
    """One line. It is scrubbed before it is cut, or half of a credential could stay."""
    title = " ".join(scrub(marker.name[: protocol.MAX_REPORT_LENGTH]).split())
    if len(title) > MAX_TITLE_LENGTH:
        return f"{title[: MAX_TITLE_LENGTH - 3]}..."
    return title or UNTITLED


def severity_of(marker: protocol.Marker) -> str:
    given = marker.data[protocol.REPORT]
    return str(given) if given in SEVERITIES else MEDIUM
