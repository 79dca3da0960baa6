"""What filing needs of a tracker, and the mark by which it knows its own tickets."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from glitchwatch.report.filing.document import Document, Link, Paragraph
from glitchwatch.report.filing.web import Attachment, Client, Request, Service

_MARK = re.compile(r"^glitchwatch issue ([\w-]+), up to incident ([\w-]+)\s*$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Remote:
    """A ticket as its tracker has it."""

    key: str
    url: str
    api: str
    is_closed: bool = False
    text: str = ""  # of its description and its latest comments
    attached: frozenset[str] = frozenset()


class Tracker(Protocol):
    name: str
    project: str  # with its host, since a sandbox has the same projects as its site
    service: Service
    index_lag_s: float  # after this, a ticket that cannot be found was never made
    takes_files: bool

    def credential(self) -> str: ...

    def fits(self, document: Document) -> bool: ...

    def address(self, key: str) -> str: ...

    def creation(self, title: str, document: Document) -> Request: ...

    def comment(self, api: str, document: Document) -> Request: ...

    def planned_upload(self, api: str, file: Attachment) -> tuple[Request, Link | None]: ...

    def create(self, client: Client, request: Request) -> Remote: ...

    def upload(self, client: Client, api: str, file: Attachment) -> Link | None:
        """A link, if the ticket does not show the file by itself."""

    def read(self, client: Client, key: str) -> Remote | None:
        """None if it is known to be deleted. One that may only be hidden is refused with 404."""

    def find(self, client: Client, issue_id: str, since: datetime | None) -> Iterator[str]:
        """Keys of tickets with the issue's mark. Those made `since` need not be indexed yet."""


def plain(name: str) -> str:
    """An id, which anyone may have edited, as part of a mark or of a file's name."""
    return re.sub(r"[^A-Za-z0-9-]", "-", name)[:64] or "-"


def mark(issue_id: str, incident_id: str) -> Paragraph:
    """Ends each description and comment. Tickets outlive releases, so it must never change."""
    return Paragraph([f"{phrase(issue_id)}, up to incident {plain(incident_id)}"])


def phrase(issue_id: str) -> str:
    return f"glitchwatch issue {plain(issue_id)}"


def marked_incidents(text: str, issue_id: str) -> set[str]:
    return {incident for issue, incident in _MARK.findall(text) if issue == plain(issue_id)}


def marked_keys(tickets: Iterable[tuple[str, str]], issue_id: str) -> list[str]:
    """Of keys and descriptions."""
    return [key for key, text in tickets if marked_incidents(text, issue_id)]
