"""Reads what is added to a log file, which may appear late, be emptied or be rotated."""

import codecs
import os
import stat
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from glitchwatch.system.processes.lines import LineSplitter, TakeLines

MAX_READ_BYTES = 256 << 10  # at each poll. Of more than this, the start is skipped

_STAMP_BYTES = 256
_MAX_NEIGHBOURS = 1000
_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class LogFollower:
    """The file is closed between polls, since Windows cannot rotate one that is open."""

    def __init__(self, path: Path, take: TakeLines) -> None:
        """What the file holds already is left out: when it was written is not known."""
        self.path, self._take = path, take
        self.was_found = False
        self._inode: int | None = None
        self._position, self._stamp = 0, b""
        self._splitter: LineSplitter | None = None
        with suppress(OSError):
            if path.is_file():
                with path.open("rb") as file:
                    self._inode = os.fstat(file.fileno()).st_ino
                    self._skip_to(file, file.seek(0, os.SEEK_END))

    def poll(self) -> None:
        """Raises OSError if the file is there, and cannot be read."""
        try:
            facts = self.path.stat()
        except FileNotFoundError:
            self._leave_rotated()
            return
        if facts.st_ino != self._inode:
            self._leave_rotated()
        if stat.S_ISREG(facts.st_mode):  # opening a pipe would wait for ever
            self.was_found, self._inode = True, facts.st_ino
            with suppress(FileNotFoundError), self.path.open("rb") as file:
                if not self._continues(file):
                    self._start_again()
                self._read(file)

    def _leave_rotated(self) -> None:
        """Its last lines are in the file that it has been renamed to."""
        if self._inode is None:
            return
        with suppress(OSError), os.scandir(self.path.resolve().parent) as entries:
            for entry in islice(entries, _MAX_NEIGHBOURS):
                if self._position and entry.inode() == self._inode and entry.is_file():
                    with Path(entry).open("rb") as file:
                        if self._continues(file):
                            self._read(file)
        self._inode = None
        self._start_again()

    def _continues(self, file: BinaryIO) -> bool:
        """A file that was emptied may have grown past its old size since."""
        return _bytes_before(file, self._position) == self._stamp

    def _start_again(self) -> None:
        if self._splitter:
            self._splitter.feed(b"")
        self._position, self._stamp, self._splitter = 0, b"", None

    def _read(self, file: BinaryIO) -> None:
        size_bytes = file.seek(0, os.SEEK_END)
        if size_bytes - self._position > MAX_READ_BYTES:
            self._take([f"({size_bytes - self._position - MAX_READ_BYTES:,} bytes skipped)"])
            self._skip_to(file, (size_bytes - MAX_READ_BYTES) & ~1)
        self._splitter = self._splitter if self._position else None
        splitter = self._splitter = self._splitter or LineSplitter(self._take, _encoding(file))
        file.seek(self._position)
        if data := file.read(MAX_READ_BYTES):
            self._position += len(data)
            self._stamp = (self._stamp + data)[-_STAMP_BYTES:]
            splitter.feed(data)

    def _skip_to(self, file: BinaryIO, position: int) -> None:
        self._position, self._stamp = position, _bytes_before(file, position)
        self._splitter = LineSplitter(self._take, _encoding(file))
        if self._stamp.rstrip(b"\0")[-1:] not in (b"", b"\n", b"\r"):
            self._splitter.skip_line()


def _bytes_before(file: BinaryIO, position: int) -> bytes:
    return file.read(position - file.seek(max(0, position - _STAMP_BYTES)))


def _encoding(file: BinaryIO) -> str:
    return _ENCODINGS.get(_bytes_before(file, 2), "utf-8")
