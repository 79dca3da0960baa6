"""GitHub's REST API. It attaches nothing to an issue, but files can be added to a release."""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.report.filing import privacy, web
from glitchwatch.report.filing.document import Document, Link, markdown, shortened, without_mentions
from glitchwatch.report.filing.tracker import Remote, marked_keys, phrase
from glitchwatch.report.filing.web import Attachment, Client, Request, RequestRefused, Service

_PUBLIC_API = "https://api.github.com"
_MAX_TITLE_LENGTH, _MAX_BODY_LENGTH = 256, 65_536
_PAGE, _MAX_PAGES = 100, 10
_MAX_ASSETS = 1000  # in one release
_CLOCK_ERROR = timedelta(days=1)
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_REMEDIES = {
    401: "The token is wrong or has expired. Put a new one in GH_TOKEN or GITHUB_TOKEN.",
    403: "The token needs write access to the repository's Issues, and for a release to its "
    "Contents. An organisation may have to approve it.",
    404: "Check the repository's name, and that the token was given access to it.",
    410: "Switch on Issues in the repository's settings.",
    413: "That is more than it takes.",
    422: "Check the labels, and that a release still takes new files.",
}


class GitHub:
    name = "github"
    index_lag_s = 180.0  # a request's waits and time-out. Its list of issues has no index to lag

    def __init__(self, repository: str, labels: Sequence[str], release: str | None) -> None:
        if not re.fullmatch(r"[\w-]+/(?!\.\.?$)[\w.-]+", repository, re.ASCII):
            raise GlitchwatchError("--github takes a repository as OWNER/NAME, like acme/quest.")
        given = privacy.variable("GITHUB_API_URL") or _PUBLIC_API
        self._api = web.checked_address(given, "GITHUB_API_URL")
        self._repository, self._labels, self._release = repository, list(labels), release
        self._base = f"{self._api}/repos/{repository}"
        self.project = f"{web.host(self._api).removeprefix('api.')}/{repository}".lower()
        self.service = Service("GitHub", self._api, _REMEDIES, _HEADERS, "Bearer")
        self.takes_files = bool(release)

    def credential(self) -> str:
        remedy = "Set it, or GH_TOKEN, to a token that can write the repository's issues."
        return privacy.secret(privacy.GITHUB_TOKENS, remedy)

    def fits(self, document: Document) -> bool:
        return len(markdown(document).encode()) <= _MAX_BODY_LENGTH

    def address(self, key: str) -> str:
        return f"{self._base}/issues/{quote(key.removeprefix('#'), safe='')}"

    def creation(self, title: str, document: Document) -> Request:
        body = {
            "title": shortened(without_mentions(title), _MAX_TITLE_LENGTH),
            "body": markdown(document),
        }
        labels = {"labels": self._labels} if self._labels else {}
        return Request("POST", f"{self._base}/issues", {**body, **labels})

    def comment(self, api: str, document: Document) -> Request:
        return Request("POST", f"{api}/comments", {"body": markdown(document)})

    def planned_upload(self, api: str, file: Attachment) -> tuple[Request, Link]:
        return _upload("RELEASE_UPLOAD_URL", file), Link(file.name, "DOWNLOAD_URL")

    def create(self, client: Client, request: Request) -> Remote:
        made = client.json(request)
        return Remote(key := _key(made), _page(made["html_url"]), self.address(key))

    def upload(self, client: Client, api: str, file: Attachment) -> Link:
        tag = self._release or ""
        release = client.get(f"{self._base}/releases/tags/{quote(tag, safe='')}", absent=[404])
        if release is None:
            raise RequestRefused(f"{self._repository} has no published release {tag}. Publish one.")
        asset = next((one for one in release["assets"] if one["name"] == file.name), None)
        if asset and asset["state"] != "uploaded":  # the stub that a broken upload leaves
            client.send(Request("DELETE", f"{self._base}/releases/assets/{int(asset['id'])}"))
            asset = None
        elif asset is None and len(release["assets"]) >= _MAX_ASSETS:
            raise RequestRefused(
                f"The release {tag} is full: GitHub allows it {_MAX_ASSETS:,} files. "
                "Publish another, and give its tag to --github-release."
            )
        if asset is None:
            address = self._checked_origin(release["upload_url"].partition("{")[0])
            asset = client.json(_upload(address, file))
        return Link(file.name, _page(asset["browser_download_url"]))

    def read(self, client: Client, key: str) -> Remote | None:
        found = client.get(self.address(key), absent=[410])
        if found is None:
            return None
        api = self._checked_origin(found["url"])  # a transferred issue has another
        last = math.ceil(found["comments"] / _PAGE)
        texts = [found["body"] or ""]
        for page in range(max(1, last - 1), last + 1):
            comments = client.get(f"{api}/comments", per_page=_PAGE, page=page)
            texts += [comment["body"] or "" for comment in comments]
        text = "\n".join(texts)
        linked = frozenset(re.findall(r"^- \[`(.+?)`\]\(", text, re.MULTILINE))
        return Remote(key, _page(found["html_url"]), api, found["state"] == "closed", text, linked)

    def find(self, client: Client, issue_id: str, since: datetime | None) -> Iterator[str]:
        yield from marked_keys(_described(self._latest(client, since)[::-1]), issue_id)
        words = f'repo:{self._repository} is:issue in:body "{phrase(issue_id)}"'
        # 422 is its answer for a renamed repository.
        found = client.get(
            f"{self._api}/search/issues", [422], q=words, sort="created", order="asc"
        )
        yield from marked_keys(_described(found["items"] if found else []), issue_id)

    def _latest(self, client: Client, since: datetime | None) -> list[Any]:
        """Newest first, which is the API's default."""
        latest = []
        for page in range(1, _MAX_PAGES + 1):
            listed = client.get(f"{self._base}/issues", state="all", per_page=_PAGE, page=page)
            latest += listed
            if since is None or len(listed) < _PAGE:
                break
            if datetime.fromisoformat(listed[-1]["created_at"]) < since - _CLOCK_ERROR:
                break
        return latest

    def _checked_origin(self, address: str) -> str:
        """The token goes to the API's host and to its uploads host, whatever an answer names."""
        uploads = self._api.replace("https://api.", "https://uploads.", 1)
        if not (web.same_origin(address, self._api) or web.same_origin(address, uploads)):
            raise RequestRefused(
                "GitHub's answer names another site, where the token is not sent. "
                "Check that GITHUB_API_URL is the server's own address."
            )
        return address


def _upload(address: str, file: Attachment) -> Request:
    return Request("POST", f"{address}?name={file.name}", file=file)


def _key(issue: Any) -> str:
    return f"#{int(issue['number'])}"


def _described(issues: list[Any]) -> list[tuple[str, str]]:
    return [(_key(one), one.get("body") or "") for one in issues if "pull_request" not in one]


def _page(address: str) -> str:
    """It will be stored, and shown as a link."""
    if not re.fullmatch(r"https?://\S+", address):
        raise ValueError("not a web page")
    return address
