"""Jira Cloud's REST API, version 3."""

import base64
import json
import math
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.report.filing import privacy, web
from glitchwatch.report.filing.document import Document, adf, shortened
from glitchwatch.report.filing.tracker import Remote, marked_keys, phrase
from glitchwatch.report.filing.web import Attachment, Client, Request, Service

_MAX_SUMMARY_LENGTH, _MAX_TEXT_LENGTH = 255, 32_767
_PAGE, _MAX_PAGES = 50, 20
_MAX_GAP, _MAX_PROBES = 5, 50  # deleted and hidden tickets leave gaps among the keys
_OUR_FIELDS = "project", "issuetype", "summary", "description"
_REMEDIES = {
    400: "Check the project's key. --jira-type names the ticket's type, and --jira-field "
    "fills a field that the project requires.",
    401: "Check JIRA_EMAIL, and that JIRA_API_TOKEN has not expired. A token with scopes also "
    "needs JIRA_API_URL.",
    403: "The account needs to browse the project and to create issues, comments and attachments "
    "in it, and the site must allow attachments.",
    404: "Check JIRA_URL and the project's key, and that the account can browse the project.",
    413: "That is more than the site takes. Its administrator can raise the limit.",
}


class Jira:
    name = "jira"
    index_lag_s = 600.0  # Atlassian puts its index's lag at seconds to minutes
    takes_files = True

    def __init__(self, key: str, type_: str, labels: Sequence[str], fields: Sequence[str]) -> None:
        if not re.fullmatch(r"[A-Za-z]\w*", key, re.ASCII):
            raise GlitchwatchError(
                "--jira takes a project's key: QA, if its tickets are like QA-7."
            )
        if not (site := privacy.variable("JIRA_URL")):
            raise GlitchwatchError("JIRA_URL is not set. Set it like https://acme.atlassian.net.")
        if any(re.search(r"\s", label) for label in labels):
            raise GlitchwatchError("Jira takes no spaces in a --label. Use hyphens.")
        self._site = api = web.checked_address(site, "JIRA_URL")
        if given := privacy.variable("JIRA_API_URL"):
            api = web.checked_address(given, "JIRA_API_URL")
        self._api, self._key = f"{api}/rest/api/3", key.upper()
        self._fields = {"project": {"key": self._key}, "issuetype": {"name": type_}}
        self._more = ({"labels": list(labels)} if labels else {}) | dict(map(_field, fields))
        self.project = f"{web.host(self._site)}/{self._key}"
        self.service = Service("Jira", api, _REMEDIES, {"Accept": "application/json"}, "Basic")

    def credential(self) -> str:
        email = privacy.secret(["JIRA_EMAIL"], "Set it to the address of the token's account.")
        token = privacy.secret([privacy.JIRA_TOKEN], "Set it to an Atlassian API token.")
        return base64.b64encode(f"{email}:{token}".encode()).decode()

    def fits(self, document: Document) -> bool:
        return len(json.dumps(adf(document))) <= _MAX_TEXT_LENGTH  # however it counts, this is more

    def address(self, key: str) -> str:
        return f"{self._api}/issue/{quote(key, safe='')}"

    def creation(self, title: str, document: Document) -> Request:
        text = {"summary": shortened(title, _MAX_SUMMARY_LENGTH), "description": adf(document)}
        fields = {**self._fields, **text, **self._more}
        return Request("POST", f"{self._api}/issue", {"fields": fields})

    def comment(self, api: str, document: Document) -> Request:
        return Request("POST", f"{api}/comment", {"body": adf(document)})

    def planned_upload(self, api: str, file: Attachment) -> tuple[Request, None]:
        headers = {"X-Atlassian-Token": "no-check"}
        return Request("POST", f"{api}/attachments", None, file, "file", headers), None

    def create(self, client: Client, request: Request) -> Remote:
        key = client.json(request)["key"]
        return Remote(key, self._page(key), self.address(key))

    def upload(self, client: Client, api: str, file: Attachment) -> None:
        client.json(self.planned_upload(api, file)[0])

    def read(self, client: Client, key: str) -> Remote:
        found = client.get(self.address(key), fields="status,description,attachment")
        fields, api = found["fields"], self.address(found["key"])  # a moved ticket has another key
        comments = client.get(f"{api}/comment", orderBy="-created", maxResults=_PAGE)["comments"]
        texts = [fields.get("description"), *(comment["body"] for comment in comments)]
        return Remote(
            key,
            self._page(found["key"]),
            api,
            fields["status"]["statusCategory"]["key"] == "done",
            "\n".join(map(_paragraphs, texts)),
            frozenset(file["filename"] for file in fields.get("attachment") or []),
        )

    def find(self, client: Client, issue_id: str, since: datetime | None) -> Iterator[str]:
        words = f'AND description ~ "\\"{phrase(issue_id)}\\"" ORDER BY created ASC'
        yield from marked_keys(self._search(client, words), issue_id)
        if since is not None:
            latest = self._search(client, "ORDER BY key DESC", _PAGE)
            yield from marked_keys(latest[::-1], issue_id)
            number = int(latest[0][0].rpartition("-")[2]) if latest else 0
            yield from marked_keys(self._after(client, number), issue_id)

    def _search(self, client: Client, rest: str, enough: float = math.inf) -> list[tuple[str, str]]:
        jql = f'project = "{self._key}" {rest}'
        address = f"{self._api}/search/jql"
        tickets: list[Any] = []
        page: dict[str, Any] = {"jql": jql, "fields": "description", "maxResults": _PAGE}
        for _ in range(_MAX_PAGES):  # a page may be short, or empty, and yet not the last
            found = client.get(address, **page)
            tickets += found["issues"]
            page["nextPageToken"] = found.get("nextPageToken")
            if not page["nextPageToken"] or len(tickets) >= enough:
                break
        return list(map(_described, tickets))

    def _after(self, client: Client, last_indexed: int) -> Iterator[tuple[str, str]]:
        """Keys count up, and a ticket can be read by its key before a search knows of it."""
        last_found = last_indexed
        for number in range(last_indexed + 1, last_indexed + 1 + _MAX_PROBES):
            address = self.address(f"{self._key}-{number}")
            if found := client.get(address, absent=[404], fields="description"):
                last_found = number
                yield _described(found)
            elif number - last_found >= _MAX_GAP:
                return

    def _page(self, key: str) -> str:
        return f"{self._site}/browse/{quote(key, safe='')}"


def _field(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not (name and equals) or name in _OUR_FIELDS:
        raise GlitchwatchError(
            'Write --jira-field as ID=VALUE, like customfield_10010={"value": "PC"}. '
            f"It cannot set {', '.join(_OUR_FIELDS)}."
        )
    try:
        parsed = json.loads(value)
        json.dumps(parsed, allow_nan=False)
    except (ValueError, RecursionError):
        if value.lstrip().startswith(("{", "[")):
            raise GlitchwatchError(
                f"The value of --jira-field {name} is not JSON. Did the shell take its quotes?"
            ) from None
        return name, value
    return name, parsed


def _described(ticket: Any) -> tuple[str, str]:
    return ticket["key"], _paragraphs(ticket.get("fields", {}).get("description"))


def _paragraphs(document: Any) -> str:
    """Only those at the top level, where a game's text never begins a line."""
    return "\n".join(
        "".join(span.get("text", "") for span in block.get("content", []))
        for block in (document or {}).get("content", [])
        if block["type"] == "paragraph"
    )
