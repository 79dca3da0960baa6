"""What each address of the served report does. No GET changes a decision or files anything."""

import json
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

from glitchwatch.issues import set_status, undo_status
from glitchwatch.report.page import markup
from glitchwatch.report.page.desk import Desk
from glitchwatch.report.page.guard import Refusal
from glitchwatch.report.page.sending import Sender
from glitchwatch.report.page.thumbnails import thumbnail

_TYPES = {
    ".mp4": "video/mp4",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".zip": "application/zip",
}


@dataclass(frozen=True, slots=True)
class Answer:
    body: bytes | Path
    type: str
    status: HTTPStatus = HTTPStatus.OK
    may_be_kept: bool = False


def as_json(fields: object, status: HTTPStatus = HTTPStatus.OK) -> Answer:
    return Answer(json.dumps(fields, separators=(",", ":")).encode(), "application/json", status)


def get(desk: Desk, sender: Sender, target: str) -> Answer:
    path, _, query = target.partition("?")
    match path.split("/"):
        case [""]:
            page = markup.render(desk.summary() | {"destinations": sender.choices()})
            return Answer(page, "text/html; charset=utf-8")
        case ["summary"]:
            summary = desk.summary(patient=True)
            if query == f"after={summary['stamp']}":
                return Answer(b"", "application/json", HTTPStatus.NO_CONTENT)
            return as_json(summary)
        case ["issues", id_]:
            return as_json(desk.details(id_))
        case ["files", key, "thumbnail.jpg"] if (saved := desk.incident(key)) and (
            small := thumbnail(saved)
        ):
            return Answer(small, "image/jpeg", may_be_kept=True)
        case ["files", key, name] if file := desk.file(key, name):
            return Answer(file, _TYPES[file.suffix], may_be_kept=True)
        case ["zips", name] if name in sender.zips:
            return Answer(sender.zips[name], _TYPES[".zip"])
    raise Refusal(HTTPStatus.NOT_FOUND, "There is nothing at this address.")


def post(desk: Desk, sender: Sender, target: str, body: bytes) -> Answer:
    match target.split("/"), _fields(body):
        case ["issues", id_, "status"], {"status": str(status)}:
            return as_json(desk.decide(id_, partial(set_status, status=status)))
        case ["issues", id_, "undo"], {}:
            return as_json(desk.decide(id_, undo_status))
        case ["issues", id_, "file"], {"to": str(to)}:
            return as_json(sender.file(desk.issue(id_).id, to))
    raise Refusal(HTTPStatus.BAD_REQUEST, "This request is not understood. Reload the page.")


def _fields(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None
