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
    return IssueRecord.read(path_of(store, id_)).model_copy(update={"id": id_})


def write(store: Store, issue: IssueRecord) -> None:
    """Hold the store's lock from reading an issue until this."""
    write_atomically(path_of(store, issue.id), f"{issue.to_json(indent=2)}\n".encode())


class Catalogue:
    def __init__(self, store: Store) -> None:
        self.issues: dict[str, IssueRecord] = {}
        self.problems: dict[str, str] = {}  # by id. Such a file is never written over
        self.matcher = Matcher()
        self._store = store
        self._aliases: dict[str, str] = {}
        self._stamps: dict[str, tuple[int, ...]] = {}

    def refresh(self) -> None:
        stamps = self._read_stamps()
        changed = sorted(id_ for id_, stamp in stamps.items() if self._stamps.get(id_) != stamp)
        gone = self._stamps.keys() - stamps.keys()
        for id_ in [*gone, *changed]:
            self.problems.pop(id_, None)
        for id_ in changed:
            try:
                self.put(read(self._store, id_))
            except GlitchwatchError as error:
                self.problems[id_] = str(error)
                stamps[id_] = ()  # a virus scanner may have held it for a moment
        if lost := (gone | self.problems.keys()) & self.issues.keys():
            self.issues = {id_: issue for id_, issue in self.issues.items() if id_ not in lost}
            self._aliases = {old: id_ for old, id_ in self._aliases.items() if id_ not in lost}
            self.matcher = Matcher(self.issues.values())
        self._stamps = stamps

    def put(self, issue: IssueRecord) -> None:
        """In memory only."""
        self.issues[issue.id] = issue
        self._aliases |= dict.fromkeys(issue.aliases, issue.id)
        self.matcher.put(issue)

    def resolve(self, id_: str) -> str | None:
        """What this folder calls the issue, if it knows of it."""
        return id_ if id_ in self.issues or id_ in self.problems else self._aliases.get(id_)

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
