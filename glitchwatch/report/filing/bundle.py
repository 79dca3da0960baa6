"""An issue as a zip with Markdown, for any tracker or for mail."""

import json
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import Issue
from glitchwatch.report.filing import writeup
from glitchwatch.report.filing.document import Paragraph, Quoted, markdown
from glitchwatch.report.filing.outcome import WRITTEN, Filed, Preview
from glitchwatch.store.record import IncidentRecord
from glitchwatch.store.scrubber import file_name, scrub_json, source_name
from glitchwatch.store.timeline import PLOT
from glitchwatch.system.atomic import write_atomically_with

_COMMENT = b"glitchwatch issue, format 1"
_MAX_TEXT_LENGTH = 65_536  # so that it can be pasted into GitHub
_SHOWN_PICTURES = {
    "marked.jpg": "The worst frame",
    "baseline.jpg": "The baseline",
    PLOT: "Frame times",
}


@dataclass(frozen=True, slots=True)
class Bundle:
    target: Path  # a .zip, or a folder that gets one for each issue

    @property
    def takes_many(self) -> bool:
        return self.target.suffix.lower() != ".zip" or self.target.is_dir()

    def write(self, issue: Issue) -> Filed:
        path, members = self._path(issue), _members(issue)
        try:
            write_atomically_with(path, partial(_pack, members))
        except OSError as error:
            raise GlitchwatchError(
                f"{path} cannot be written: {error.strerror}. Give --zip another place."
            ) from error
        names = tuple(name for name, member in members.items() if isinstance(member, Path))
        message = f"Issue {issue.id} is written to {path}"
        return Filed(issue.id, "zip", WRITTEN, message, path=str(path), attached=names)

    def preview(self, issue: Issue) -> Preview:
        files = tuple(_shown(name, member) for name, member in _members(issue).items())
        message = f"Issue {issue.id} would be written to {self._path(issue)}."
        return Preview(issue.id, "zip", message, files=files)

    def _path(self, issue: Issue) -> Path:
        path = self.target / f"glitchwatch-{issue.id}.zip" if self.takes_many else self.target
        if path.exists() and not _is_ours(path):
            raise GlitchwatchError(f"{path} exists, and `file` did not make it. Give another name.")
        return path


def _is_ours(path: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return archive.comment == _COMMENT
    return False


def _members(issue: Issue) -> dict[str, str | Path]:
    files = writeup.evidence(issue.best)
    write = partial(writeup.description, issue, lambda _: ["They are beside this file."])
    _, *document = writeup.fitted(write, lambda text: len(markdown(text)) <= _MAX_TEXT_LENGTH)
    heading = "# " + markdown([Paragraph([Quoted(writeup.title(issue))])])
    pictures = [
        f"![{label}]({file.name})\n"
        for file in files
        if (label := _SHOWN_PICTURES.get(file.path.name))
    ]
    return {
        "issue.md": "\n".join([heading, *pictures, markdown(document)]),
        "incident.json": json.dumps(_public_fields(issue.best.record), indent=2) + "\n",
        **{file.name: file.path for file in files},
    }


def _public_fields(record: IncidentRecord) -> Any:
    fields = record.model_dump()
    fields["signature"] = None  # it may be a hash of a line of the log
    fields["source"]["name"] = source_name(record.source)
    fields["model"]["name"] = file_name(record.model.name)
    if record.profile:
        fields["profile"]["path"] = file_name(record.profile.path)
    return scrub_json(fields)


def _pack(members: dict[str, str | Path], path: Path) -> None:
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        archive.comment = _COMMENT
        for name, member in members.items():
            if isinstance(member, Path):
                archive.write(member, name)  # compressed already
            else:
                archive.writestr(name, member, zipfile.ZIP_DEFLATED)


def _shown(name: str, member: str | Path) -> dict[str, Any]:
    if isinstance(member, Path):
        return {"name": name, "path": str(member), "bytes": member.stat().st_size}
    return {"name": name, "text": member}
