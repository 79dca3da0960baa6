"""Writes the report as files that open anywhere, with no server."""

import json
import math
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import Issue
from glitchwatch.report.page import destinations, evidence, markup
from glitchwatch.report.page.comparisons import compared, latest_pairs
from glitchwatch.report.page.contents import CLIP, MARKED, Contents, Scope, Snapshot
from glitchwatch.report.page.destinations import PAGE, Destination
from glitchwatch.report.page.details import details
from glitchwatch.report.page.evidence import Limits
from glitchwatch.report.page.frame_times import frame_times
from glitchwatch.report.page.summary import summary
from glitchwatch.report.page.text import Text
from glitchwatch.report.page.thumbnails import thumbnail
from glitchwatch.report.page.verdict import is_open
from glitchwatch.store.folders import Store
from glitchwatch.store.index import Saved

_SURPLUS_SHARE = 0.1  # of the quota
_MAX_THUMBNAILS = 200


def write_report(store: Store, destination: Path, *, runs: Collection[str] | None = None) -> Path:
    """Write a folder, or a zip if `destination` ends in .zip. Gives the page, or the zip.

    `runs` are ids. Write it after they have ended: only then is it known what they examined.
    """
    limits = Limits(surplus_bytes=_SURPLUS_SHARE * store.quota_bytes or math.inf)
    return write(Snapshot.read(store).within(Scope(runs)), destination, limits)


def write_placeholder(store: Store, destination: Path, reason: str) -> None:
    """An inconclusive report, which says only why there is no other."""
    write(Contents(store.out, [], [], [reason]), destination, Limits())


def write(contents: Contents, destination: Path, limits: Limits) -> Path:
    is_zip = destination.suffix.lower() == ".zip"
    try:
        with (destinations.archive if is_zip else destinations.folder)(destination) as target:
            _fill(target, contents, limits)
    except OSError as error:
        raise GlitchwatchError(
            f"The report cannot be written to {destination}: {error.strerror or error}. "
            "Check that disk and folder, or write it elsewhere."
        ) from error
    return destination if is_zip else destination / PAGE


class _Written:
    """The addresses of what has been put in the report. No one's text is part of a name."""

    def __init__(self, target: Destination) -> None:
        self._target = target
        self._files: dict[tuple[Path, str], str] = {}
        self._comparisons: dict[str, str] = {}
        self._thumbnails: dict[str, str | None] = {}

    def add_file(self, saved: Saved, path: Path) -> None:
        name = f"{self._target.files}/{len(self._files)}-{path.name}"
        if self._target.add_file(name, path):
            self._files[saved.folder, path.name] = name

    def add_thumbnails(self, issues: Sequence[Issue]) -> None:
        """Decoding is slow, so issues far down the list show their full picture, if it is in."""
        issues = sorted(issues, key=lambda issue: not is_open(issue))[:_MAX_THUMBNAILS]
        with ThreadPoolExecutor() as pool:
            pictures = pool.map(thumbnail, [issue.best for issue in issues])
            for issue, data in zip(issues, pictures, strict=True):
                name = f"{self._target.files}/issue-{issue.id}.jpg"
                self._thumbnails[issue.id] = name if data else None
                if data:
                    self._target.add(name, data)

    def add_comparison(self, places: tuple[int, int], fields: dict[str, Any]) -> None:
        key = "{}-{}".format(*places)
        self._comparisons[key] = f"{self._target.files}/builds-{key}.js"
        self._target.add(self._comparisons[key], _script(fields))

    def comparisons(self) -> dict[str, str]:
        return self._comparisons

    def frame_times(self, saved: Saved) -> list[float]:
        return frame_times(saved.folder / CLIP)

    def file(self, saved: Saved, name: str) -> str | None:
        return self._files.get((saved.folder, name))

    def thumbnail(self, issue: Issue) -> str | None:
        return self._thumbnails.get(issue.id, self.file(issue.best, MARKED))

    def details(self, issue: Issue) -> str:
        return f"{self._target.files}/issue-{issue.id}.js"


def _script(fields: dict[str, Any]) -> bytes:
    text = json.dumps(fields, separators=(",", ":"))
    return f"document.currentScript.details = {text};\n".encode()


def _fill(target: Destination, contents: Contents, limits: Limits) -> None:
    written, text = _Written(target), Text(contents.out)
    for saved, path in evidence.choose(contents.issues, limits):
        written.add_file(saved, path)
    written.add_thumbnails(contents.issues)
    for issue in contents.issues:
        target.add(written.details(issue), _script(details(issue, written, text)))
    for places in latest_pairs(contents):
        written.add_comparison(places, compared(contents, places, text))
    target.add(PAGE, markup.render(summary(contents, written, text)))
