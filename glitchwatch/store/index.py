"""The SQLite index of the incident folders. The folders are the record; this can be thrown away."""

import json
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable
from glitchwatch.store.record import IncidentRecord

FILE = "index.sqlite"
FORMAT = 1

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS incidents (
    folder BLOB PRIMARY KEY, stamp TEXT, id TEXT, unix_time REAL, run TEXT, game TEXT, build TEXT,
    kind TEXT, score REAL, record TEXT
);
PRAGMA user_version = {FORMAT};
"""
_BUSY_TIMEOUT_S = 5

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Saved:
    record: IncidentRecord
    folder: Path


@dataclass(frozen=True, slots=True)
class Listing:
    incidents: list[Saved]  # oldest first
    problems: list[str]  # one for each folder that could not be read


class Index:
    def __init__(self, out: Path, incidents: Path) -> None:
        self._path, self._incidents = out / FILE, incidents

    def add(self, saved: Saved) -> None:
        """The incident is safe already, so a failure here is left for the next listing to fix."""
        with suppress(OSError, GlitchwatchError):
            self._use(lambda database: self._add(database, saved))

    def listing(self) -> Listing:
        """Brings the index up to date with the folders, which people copy, edit and delete."""
        return self._use(self._list)

    def _use(self, job: Callable[[sqlite3.Connection], _T]) -> _T:
        for _ in range(2):
            try:
                return _run(self._path, job)
            except (sqlite3.DatabaseError, ValueError, TypeError) as error:
                if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                    break
                with suppress(OSError):
                    self._path.unlink()
        return _run(":memory:", job)  # a read-only or full disk, or one that is locked

    def _add(self, database: sqlite3.Connection, saved: Saved) -> None:
        if database.execute("SELECT 1 FROM incidents LIMIT 1").fetchone():
            _insert(database, saved, _stamp(saved.folder))
        else:
            self._refresh(database)

    def _list(self, database: sqlite3.Connection) -> Listing:
        problems = self._refresh(database)
        rows = database.execute("SELECT record, folder FROM incidents ORDER BY unix_time, folder")
        incidents = [
            Saved(IncidentRecord.model_validate(json.loads(text)), self._folder(name))
            for text, name in rows
        ]
        return Listing(incidents, problems)

    def _refresh(self, database: sqlite3.Connection) -> list[str]:
        known = dict(database.execute("SELECT folder, stamp FROM incidents"))
        problems = []
        for folder in sorted(path.parent for path in self._incidents.glob("*/incident.json")):
            name, stamp = os.fsencode(folder.name), _stamp(folder)
            try:
                if known.get(name) != stamp:
                    record = IncidentRecord.read(folder / "incident.json")
                    _insert(database, Saved(record, folder), stamp)
                known.pop(name, None)
            except GlitchwatchError as error:
                problems.append(str(error))
        database.executemany("DELETE FROM incidents WHERE folder = ?", [(name,) for name in known])
        return problems

    def _folder(self, name: bytes) -> Path:
        return self._incidents / os.fsdecode(name)


def _run(path: Path | str, job: Callable[[sqlite3.Connection], _T]) -> _T:
    # A connection for each job: Windows cannot delete a file that is held open.
    with closing(sqlite3.connect(path, timeout=_BUSY_TIMEOUT_S)) as database, database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:  # a later release's, and not ours to rewrite
            return _run(":memory:", job)
        if version < FORMAT:
            database.executescript(_SCHEMA)
        return job(database)


def _insert(database: sqlite3.Connection, saved: Saved, stamp: str) -> None:
    record = saved.record
    names = record.id, record.run, record.game, record.build, record.kind
    id_, *rest = (name and printable(name) for name in names)
    row = os.fsencode(saved.folder.name), stamp, id_, record.wall_time.timestamp(), *rest
    database.execute(
        "INSERT OR REPLACE INTO incidents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (*row, record.score, record.to_json()),
    )


def _stamp(folder: Path) -> str:
    try:
        status = (folder / "incident.json").stat()
    except OSError:
        return ""
    return f"{status.st_mtime_ns} {status.st_size}"
