"""Files issues in turn, and prints what became of each."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import RESOLVED, Issue, list_issues
from glitchwatch.issues.filings import record_export
from glitchwatch.report.filing.destination import Destination, file_issue, preview
from glitchwatch.report.filing.outcome import Filed, Preview
from glitchwatch.report.filing.web import RequestRefused
from glitchwatch.report.terminal.console import say, say_json, warn
from glitchwatch.store.folders import Store

_STOPS_THE_BATCH = None, 401, 429  # no network, too. Each further issue would only wait and fail


def file_all(
    store: Store,
    ids: Sequence[str],
    destinations: Sequence[Destination],
    new_ticket: bool,
    dry_run: bool,
    json: bool,
) -> int:
    """With no `ids`, every confirmed issue that is not resolved. Returns the exit code."""
    listing = list_issues(store)
    if ids:
        issues = list({issue.id: issue for issue in map(listing.find, ids)}.values())
    else:
        issues = [i for i in listing.issues if i.is_confirmed and i.status != RESOLVED]
    for problem in listing.problems:
        warn(problem)
    if not issues:
        warn(f"No issue in {store.out} is confirmed, so none is filed.")
    for destination in destinations:
        destination.check(len(issues), needs_secrets=not dry_run)
    batch = _Batch(store, issues, new_ticket, only_news=not ids, as_json=json)
    succeeded = list(map(batch.preview if dry_run else batch.file, destinations))
    return 0 if all(succeeded) and (ids or not listing.problems) else 2


@dataclass(frozen=True, slots=True)
class _Batch:
    store: Store
    issues: Sequence[Issue]
    new_ticket: bool
    only_news: bool
    as_json: bool

    def preview(self, destination: Destination) -> bool:
        options = {"new_ticket": self.new_ticket, "only_news": self.only_news}
        for issue in self.issues:
            shown = preview(self.store, issue, destination, **options)
            if self.as_json:
                say_json(asdict(shown))
            else:
                _say_preview(shown)
        return True

    def file(self, destination: Destination) -> bool:
        """Whether all went well. One issue's failure does not stop the others."""
        options = {"new_ticket": self.new_ticket, "only_news": self.only_news}
        succeeded = True
        for done, issue in enumerate(self.issues, 1):
            try:
                filed = file_issue(self.store, issue, destination, warn, **options)
            except GlitchwatchError as error:
                succeeded = False
                self._say_failure(issue, destination, str(error))
                if isinstance(error, RequestRefused) and error.status in _STOPS_THE_BATCH:
                    for rest in self.issues[done:]:
                        self._say_failure(rest, destination, "Not tried, after that failure.")
                    break
            else:
                succeeded &= filed.problem is None
                self._say_filed(filed)
                if filed.path:
                    with suppress(GlitchwatchError):  # a read-only folder still gives its zip
                        record_export(self.store, issue, issue.best)
        return succeeded

    def _say_filed(self, filed: Filed) -> None:
        if self.as_json:
            say_json(asdict(filed))
        else:
            say(filed.message)
            for line in (
                *(f"Attached {name}" for name in filed.attached if filed.key),
                *filed.notes,
            ):
                say(f"  {line}")
        if filed.problem:
            warn(filed.problem)

    def _say_failure(self, issue: Issue, destination: Destination, cause: str) -> None:
        if self.as_json:
            say_json({"issue": issue.id, "destination": destination.name, "error": cause})
        warn(f"Issue {issue.id}, to {destination.label}: {cause}")


def _say_preview(shown: Preview) -> None:
    say(shown.message)
    for request in shown.requests:
        headers = [f"{name}: {value}" for name, value in request["headers"].items()]
        content = (
            [_file_line(request["file"])] if "file" in request else _body_lines(request["body"])
        )
        for line in ("", f"{request['method']} {request['url']}", *headers, *content):
            say(line)
    for file in shown.files:
        text = file["text"].split("\n") if "text" in file else []
        for line in ("", f"{file['name']}:", *text) if text else [_file_line(file)]:
            say(line)
    say("")


def _file_line(file: dict[str, Any]) -> str:
    return f"{file['name']}: {file['bytes']:,} bytes from {file['path']}"


def _body_lines(body: Any, indent: str = "") -> list[str]:
    """A field to a line, and text of several lines as it reads."""
    lines = []
    for name, value in body.items():
        if isinstance(value, str) and "\n" in value:
            lines += [f"{indent}{name}:", *(f"{indent}  | {x}" for x in value.splitlines())]
        elif isinstance(value, dict) and value.get("type") == "doc":
            blocks = (json.dumps(block, ensure_ascii=False) for block in value["content"])
            lines += [f"{indent}{name}: an ADF document of", *(f"{indent}  {x}" for x in blocks)]
        elif name == "fields":
            lines += [f"{indent}{name}:", *_body_lines(value, f"{indent}  ")]
        else:
            lines.append(f"{indent}{name}: {json.dumps(value, ensure_ascii=False)}")
    return lines
