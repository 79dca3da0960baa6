"""What a scan has done so far, in SQLite, so that running it again does only what is left."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from glitchwatch.capture.files.stamp import Mark
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.store.record import StreamRecord

FORMAT = 1

_SCHEMA = f"""
BEGIN;
CREATE TABLE scan (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE files (
    number INTEGER PRIMARY KEY, path BLOB, copy INTEGER, size INTEGER, digest TEXT,
    mtime_ns INTEGER, reported INTEGER DEFAULT 0, outcome TEXT, account TEXT, frames INTEGER
);
CREATE INDEX by_path ON files (path, copy);
CREATE TABLE incidents (
    file INTEGER, frame INTEGER, nth INTEGER, id TEXT, silenced_by TEXT, lost INTEGER DEFAULT 0,
    PRIMARY KEY (file, frame, nth)
);
CREATE TABLE reports (piece INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER, data BLOB);
CREATE INDEX by_file ON reports (file, piece);
PRAGMA user_version = {FORMAT};
COMMIT;
"""

Slot = tuple[int, int, int]
"""Names an incident over attempts: its file, its first frame, and how many began there before."""


class InUse(GlitchwatchError):
    """Another process has the journal open."""


@dataclass(frozen=True, slots=True)
class Entry:
    """One recording. If other footage takes its path, that is another entry."""

    number: int  # its stream's, in the run
    mark: Mark | None  # None if it cannot be read
    reported: bool = False  # all of its reports are waiting here
    outcome: str | None = None


class Journal:
    """For one thread. While it is open, no other process can open it."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, name: str) -> Any:
        row = self._one("SELECT value FROM scan WHERE name = ?", name)
        return json.loads(row[0]) if row else None

    def put(self, name: str, value: object) -> None:
        self._write("INSERT OR REPLACE INTO scan VALUES (?, ?)", name, json.dumps(value))

    def entry(self, path: Path, copy: int) -> Entry:
        """`copy` counts how often the command has named this path already."""
        name, stamp = os.fsencode(path), _stamp(path)
        row = self._one(
            "SELECT number, size, digest, mtime_ns, reported, outcome FROM files "
            "WHERE path = ? AND copy = ? ORDER BY number DESC",
            *(name, copy),
        )
        if row:
            number, size_bytes, digest, mtime_ns, reported, outcome = row
            if stamp == (size_bytes, mtime_ns) and (outcome or reported):
                return Entry(number, Mark(size_bytes, digest), bool(reported), outcome)
        mark = Mark.of(path)
        if not row or (mark and digest and not Mark(size_bytes, digest).fits(path)):
            number = self._write("INSERT INTO files (path, copy) VALUES (?, ?)", name, copy)
        if mark and stamp:
            self._write(
                "UPDATE files SET size = ?, digest = ?, mtime_ns = ? WHERE number = ?",
                *(mark.size_bytes, mark.digest, stamp[1], number),
            )
        self.reset(number)
        return Entry(number, mark)

    def add_report(self, number: int, data: bytes, completes: bool) -> None:
        self._write("INSERT INTO reports (file, data) VALUES (?, ?)", number, data)
        if completes:
            self._write("UPDATE files SET reported = 1 WHERE number = ?", number)

    def next_report(self, number: int, after: int) -> tuple[int, bytes] | None:
        query = "SELECT piece, data FROM reports WHERE file = ? AND piece > ? ORDER BY piece"
        row = self._one(query, number, after)
        return (row[0], row[1]) if row else None

    def report_bytes(self, number: int) -> int:
        return int(self._one("SELECT total(length(data)) FROM reports WHERE file = ?", number)[0])

    def reset(self, number: int) -> None:
        self._write("UPDATE files SET reported = 0, outcome = NULL WHERE number = ?", number)
        self._write("DELETE FROM reports WHERE file = ?", number)

    def drop_all_reports(self) -> None:
        self._write("UPDATE files SET reported = 0 WHERE reported")
        self._write("DELETE FROM reports WHERE true")  # a bare DELETE writes even to an empty table

    def claimed(self, slot: Slot) -> str | None:
        row = self._one("SELECT id FROM incidents WHERE file = ? AND frame = ? AND nth = ?", *slot)
        return row[0] if row else None

    def claim(self, slot: Slot, id_: str) -> None:
        """On the disk before the incident is, so that a second attempt knows where to look."""
        self._write("INSERT INTO incidents (file, frame, nth, id) VALUES (?, ?, ?, ?)", *slot, id_)
        self.commit()

    def record_result(self, slot: Slot, silenced_by: str | None, lost: bool) -> None:
        self._write(
            "UPDATE incidents SET silenced_by = ?, lost = ? "
            "WHERE file = ? AND frame = ? AND nth = ?",
            *(silenced_by, lost, *slot),
        )

    def finish_file(self, number: int, account: StreamRecord, outcome: str | None) -> None:
        """With no outcome it is scanned again next time. Its fullest reading is what counts."""
        self.reset(number)
        self._write(
            "UPDATE files SET outcome = ?, account = ?, frames = ? "
            "WHERE number = ? AND (? OR ? >= coalesce(frames, 0))",
            *(outcome, account.to_json(), account.frames, number, bool(outcome), account.frames),
        )

    def accounts(self) -> Iterator[str]:
        """A StreamRecord's JSON for each recording that has been read."""
        rows = self._database.execute("SELECT account FROM files WHERE account NOT NULL")
        return (text for (text,) in rows)

    def results(self) -> Iterator[tuple[str | None, bool]]:
        """For each incident, the issue that silenced it, and whether saving it failed."""
        return self._database.execute("SELECT silenced_by, lost FROM incidents")

    def commit(self) -> None:
        self._database.commit()

    def _one(self, query: str, *values: object) -> Any:
        return self._database.execute(f"{query} LIMIT 1", values).fetchone()

    def _write(self, statement: str, *values: object) -> int:
        return self._database.execute(statement, values).lastrowid or 0


@contextmanager
def open_journal(path: Path | None) -> Iterator[Journal]:
    """With no path it is a temporary one, which SQLite keeps in memory while it is small."""
    try:
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(path.absolute() if path else "", timeout=0)
        try:
            _prepare(database, path)
            yield Journal(database)
            database.commit()
        finally:
            with suppress(sqlite3.Error):
                database.close()
    except sqlite3.DatabaseError as error:
        raise _explained(error, path) from error


def _prepare(database: sqlite3.Connection, path: Path | None) -> None:
    database.execute("PRAGMA locking_mode = EXCLUSIVE")  # which also spares WAL its shared memory
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise GlitchwatchError(
            f"{path} is in journal format {version}, and this glitchwatch reads up to {FORMAT}. "
            "Upgrade glitchwatch."
        )
    if version < FORMAT:
        database.execute("PRAGMA auto_vacuum = FULL")  # waiting reports come and go by the gigabyte
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA synchronous = FULL")
    database.executescript(_SCHEMA if version < FORMAT else "BEGIN EXCLUSIVE; COMMIT;")


def _explained(error: sqlite3.DatabaseError, path: Path | None) -> GlitchwatchError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_BUSY:
        return InUse(f"This scan is running already, and has {path} open. Wait for it, or stop it.")
    if code in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR):
        return GlitchwatchError(
            f"{path}, this scan's journal, is damaged ({error}). Delete it to start afresh, which "
            "saves every incident again, or give another --out."
        )
    return GlitchwatchError(
        f"{path or 'A temporary file'}, this scan's journal, cannot be written: {error}. Check "
        "that disk and folder, and run the command again."
    )


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
