"""The issues/ folder: one file for each issue, read again only when it has changed."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues.matching import Matcher
from glitchwatch.issues.stored import IssueRecord
from glitchwatch.store.folders import Store
from glitchwatch.store.record import IncidentRecord
from glitchwatch.system.atomic import write_atomically

_ID = re.compile(r"[0-9a-z][0-9a-z_-]{0,39}")


def id_from(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def claimed_id(record: IncidentRecord) -> str:
    """It names a file, and the record may come from anywhere."""
    if record.issue and _ID.fullmatch(record.issue):
        return record.issue
    return id_from(record.issue or record.id)


def path_of(store: Store, id_: str) -> Path:
    return store.out / "issues" / f"{id_}.json"


def read(store: Store, id_: str) -> IssueRecord:
    """If it was merged into another issue, that one."""
    issue, seen = _read_file(store, id_), {id_}
    while (into := issue.merged_into) and into not in seen and _ID.fullmatch(into):
        seen.add(into)
        whole = _read_file(store, into) if path_of(store, into).exists() else None
        if not whole or all(part.id != id_ for part in whole.parts):
            break
        issue = whole
    return issue


def _read_file(store: Store, id_: str) -> IssueRecord:
    path = path_of(store, id_)
    issue = IssueRecord.read(path).model_copy(update={"id": id_})
    named = (name for part in issue.parts for name in (part.id, *(s.issue for s in part.splits)))
    if not all(map(_ID.fullmatch, named)):  # they name files too
        raise GlitchwatchError(f"{path} names an issue that cannot be. Restore it, or delete it.")
    return issue


def write(store: Store, issue: IssueRecord) -> None:
    """Hold the store's lock from reading an issue until this."""
    text = issue.model_copy(update={"format": issue.lowest_format}).to_json(indent=2)
    write_atomically(path_of(store, issue.id), f"{text}\n".encode())


class Catalogue:
    def __init__(self, store: Store) -> None:
        self.issues: dict[str, IssueRecord] = {}  # without those that were merged into others
        self.problems: dict[str, str] = {}  # by id. Such a file is never written over
        self.matcher = Matcher()
        self._store = store
        self._files: dict[str, IssueRecord] = {}
        self._aliases: dict[str, str] = {}
        self._merged: dict[str, str] = {}  # the issue that holds each
        self._split_off: dict[str, str] = {}  # by incident, the issue that it was moved to
        self._stamps: dict[str, tuple[int, ...]] = {}

    def refresh(self) -> None:
        stamps = self._read_stamps()
        changed = sorted(id_ for id_, stamp in stamps.items() if self._stamps.get(id_) != stamp)
        gone = self._stamps.keys() - stamps.keys()
        for id_ in [*gone, *changed]:
            self.problems.pop(id_, None)
            self._files.pop(id_, None)
        for id_ in changed:
            try:
                self._files[id_] = _read_file(self._store, id_)
            except GlitchwatchError as error:
                self.problems[id_] = str(error)
                stamps[id_] = ()  # a virus scanner may have held it for a moment
        self._stamps = stamps
        if changed or gone:
            self._update(changed)

    def put(self, issue: IssueRecord) -> None:
        """In memory only."""
        self.issues[issue.id] = self._files[issue.id] = issue
        self._aliases |= dict.fromkeys(issue.aliases, issue.id)
        self.matcher.put(issue)

    def decided(self) -> list[IssueRecord]:
        """Those with a history or a ticket. One that cannot be read stands as an undecided one."""
        issues = [issue for issue in self.issues.values() if issue.history or issue.tickets]
        return issues + [IssueRecord(id=id_, game=None) for id_ in self.problems]

    def resolve(self, id_: str) -> str | None:
        """What this folder calls the issue, if it knows of it."""
        if id_ in self._merged:
            return self._merged[id_]
        return id_ if id_ in self.issues or id_ in self.problems else self._aliases.get(id_)

    def claim(self, record: IncidentRecord) -> str:
        """The id that an incident goes by. A split counts before its folders are rewritten."""
        return self._split_off.get(record.id) or claimed_id(record)

    def is_split_off(self, record: IncidentRecord) -> bool:
        return record.id in self._split_off

    def _update(self, changed: list[str]) -> None:
        self._merged = _holders(self._files)
        whole = {id_: issue for id_, issue in self._files.items() if id_ not in self._merged}
        for id_ in self.issues.keys() - whole.keys():
            self.matcher.remove(id_)
        for id_ in sorted(whole.keys() & changed | whole.keys() - self.issues.keys()):
            self.matcher.put(whole[id_])
        self.issues = whole
        self._aliases = {old: issue.id for issue in whole.values() for old in issue.aliases}
        splits = [s for issue in whole.values() for part in issue.parts for s in part.splits]
        splits.sort(key=lambda split: split.time)
        self._split_off = {incident: split.issue for split in splits for incident in split.claims}

    def _read_stamps(self) -> dict[str, tuple[int, ...]]:
        stamps: dict[str, tuple[int, ...]] = {}
        with suppress(OSError), os.scandir(self._store.out / "issues") as entries:
            for entry in entries:
                id_, _, suffix = entry.name.partition(".")
                with suppress(OSError):
                    if suffix == "json" and _ID.fullmatch(id_):
                        status = entry.stat()
                        stamps[id_] = status.st_mtime_ns, status.st_size
        return stamps


def decided_issues(store: Store) -> list[IssueRecord]:
    catalogue = Catalogue(store)
    catalogue.refresh()
    return catalogue.decided()


def _holders(files: dict[str, IssueRecord]) -> dict[str, str]:
    """The largest issue holds a part. Files from two machines may each hold the other."""
    holders: dict[str, str] = {}
    merged = (issue for issue in files.values() if issue.merged)
    for issue in sorted(merged, key=lambda issue: (-len(issue.parts), issue.id)):
        if issue.id not in holders:
            for part in issue.parts:
                holders.setdefault(part.id, issue.id)
    return {id_: holder for id_, holder in holders.items() if id_ != holder}
