"""The server's copy of a store, kept up to date as a run adds to it or the page changes it."""

import hashlib
import os
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import Issue
from glitchwatch.issues.decisions import Changed
from glitchwatch.report.page.comparisons import compared
from glitchwatch.report.page.contents import (
    BEFORE,
    FILES,
    MARKED,
    Contents,
    Scope,
    Snapshot,
    file_of,
)
from glitchwatch.report.page.details import details
from glitchwatch.report.page.summary import summary, with_issues_updated
from glitchwatch.report.page.text import Text
from glitchwatch.store.folders import Store
from glitchwatch.store.index import Saved

_PAUSE_FACTOR = 10  # times the CPU that the last reading took, since the game may still be running

_Stamps = dict[tuple[str, str], tuple[int, int]]


@dataclass(frozen=True, slots=True)
class _View:
    snapshot: Snapshot
    contents: Contents
    summary: dict[str, Any]
    issues: dict[str, Issue]  # as shown, so within the scope
    incidents: dict[str, Saved]  # by key


class _Served:
    def file(self, saved: Saved, name: str) -> str | None:
        return f"files/{_key(saved)}/{name}" if file_of(saved, name) else None

    def thumbnail(self, issue: Issue) -> str | None:
        has_one = file_of(issue.best, MARKED) or file_of(issue.best, BEFORE)
        return f"files/{_key(issue.best)}/thumbnail.jpg" if has_one else None

    def details(self, issue: Issue) -> str:
        return f"issues/{issue.id}"

    def frame_times(self, saved: Saved) -> str:
        return f"files/{_key(saved)}/frames"

    def comparisons(self) -> None:
        return None


class StoreCache:
    """For any thread."""

    def __init__(self, store: Store, scope: Scope) -> None:
        self.store, self._scope, self._text = store, scope, Text(store.out)
        self._lock = threading.Lock()
        self._read(_stamps(store.out))

    def summary(self, allow_stale: bool = False) -> dict[str, Any]:
        """With `allow_stale`, it may be an old one if the store is large and keeps changing."""
        with self._lock:
            is_due = not allow_stale or time.monotonic() >= self._reread_at_s
            if is_due and (stamps := _stamps(self.store.out)) != self._stamps:
                self._read(stamps)
            return self._view.summary

    def details(self, id_: str) -> dict[str, Any]:
        return details(_found(self._view.issues, id_), _Served(), self._text)

    def comparison(self, places: tuple[int, int]) -> dict[str, Any]:
        return compared(self._view.contents, places, self._text)

    def incident(self, key: str) -> Saved | None:
        return self._view.incidents.get(key)

    def file(self, key: str, name: str) -> Path | None:
        """A request only ever picks from what is known. No part of it becomes a path."""
        saved = self.incident(key)
        return file_of(saved, name) if saved and name in FILES else None

    def issue(self, id_: str) -> Issue:
        """With all its incidents, whatever the scope."""
        return _found(self._view.snapshot.issues, id_)

    def find_incidents(self, issue: Issue, shown_ids: Sequence[str]) -> list[Saved]:
        """By their ids as the page shows them."""
        own = {self._text.line(saved.record.id): saved for saved in issue.incidents}
        if not own.keys() >= set(shown_ids):
            raise GlitchwatchError(f"An incident is no longer in issue {issue.id}. Look again.")
        return [own[id_] for id_ in shown_ids]

    def update(self, change: Callable[[], Sequence[Changed]]) -> Sequence[Changed]:
        """For a change that moves no incident, which is no reason to read thousands again."""
        with self._lock:
            changed = change()
            for each in changed:
                own = "issues", f"{each.issue.id}.json"
                with suppress(OSError):
                    self._stamps[own] = _stamp(self.store.out.joinpath(*own).stat())
            self._show({each.issue.id: each.issue for each in changed})
            return changed

    def latest_summary(self) -> dict[str, Any]:
        """With no look at the disk."""
        return self._view.summary

    def _read(self, stamps: _Stamps) -> None:
        began_s = time.thread_time()
        snapshot = Snapshot.read(self.store)
        contents = snapshot.within(self._scope)
        self._view = _View(
            snapshot,
            contents,
            _stamped(summary(contents, _Served(), self._text)),
            {issue.id: issue for issue in contents.issues},
            {_key(saved): saved for issue in contents.issues for saved in issue.incidents},
        )
        self._stamps = stamps
        self._reread_at_s = time.monotonic() + _PAUSE_FACTOR * (time.thread_time() - began_s)

    def _show(self, issues: dict[str, Issue]) -> None:
        view = self._view
        snapshot = replace(view.snapshot, issues=view.snapshot.issues | issues)
        contents = snapshot.within(self._scope)
        self._view = _View(
            snapshot,
            contents,
            _stamped(with_issues_updated(view.summary, contents, issues, _Served(), self._text)),
            {issue.id: issue for issue in contents.issues},
            view.incidents,
        )


def _stamped(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {"served": True, "stamp": secrets.token_hex(8)}


def _found(issues: dict[str, Issue], id_: str) -> Issue:
    if id_ not in issues:
        raise GlitchwatchError("This issue was merged, or its incidents are gone. Reload the page.")
    return issues[id_]


def _key(saved: Saved) -> str:
    return hashlib.sha256(os.fsencode(saved.folder.name)).hexdigest()[:16]


def _stamps(out: Path) -> _Stamps:
    """Every file is replaced by a rename, which changes the time of an incident's folder too."""
    stamps = {}
    for folder in ("incidents", "issues", "runs"):
        with suppress(OSError), os.scandir(out / folder) as entries:
            for entry in entries:
                with suppress(OSError):  # not entry.stat(): Windows lists a folder's old time
                    stamps[folder, entry.name] = _stamp(os.stat(entry.path))  # noqa: PTH116
    return stamps


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_mtime_ns, status.st_size
