"""A program's output, bounded in memory and on disk, and the end of a log file that it writes."""

import codecs
import os
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from glitchwatch.system import credentials
from glitchwatch.system.processes.lines import LineSplitter, TakeLines

TAIL_BYTES = 16 << 10
TAIL_LINES = 100
FILE_BYTES = 4 << 20  # the file before it is kept too

_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")  # which a program may add for a terminal
_STAMP_BYTES = 256
_READ_BYTES = 2 * TAIL_BYTES  # so that a credential at the start of the tail still has its name
_MAX_LINE_BYTES = 1 << 16


class Log:
    """A full disk loses the file, but neither the tail nor the game."""

    def __init__(
        self, path: Path, secrets: Sequence[str] = (), take: TakeLines | None = None
    ) -> None:
        """Credentials are cut out: those with a name or a shape, and the values in `secrets`.

        `take` gets each line as it comes, with its credentials.
        """
        self._take = take
        self.path = path
        self._secrets = secrets
        self._tail = b""
        self._lock = threading.Lock()

    def drain(self, descriptor: int) -> threading.Thread:
        """Read this to its end, and close it. The tail is reset."""
        self._tail = b""
        thread = threading.Thread(target=self._drain, args=[descriptor], name="log", daemon=True)
        thread.start()
        return thread

    def note(self, text: str) -> None:
        """A line of our own, which the tail does not get."""
        if self._take:
            self._take([f"--- {text} ---"])
        self._append(f"--- {text} ---\n".encode())

    def tail(self) -> str:
        return _last_lines(self._tail, "utf-8", self._secrets)

    def without_secrets(self, data: bytes) -> bytes:
        text = credentials.hide(data.decode(errors="surrogateescape"), self._secrets)
        return text.encode(errors="surrogateescape")

    def _drain(self, descriptor: int) -> None:
        unwritten, splitter = b"", self._take and LineSplitter(self._take)
        # A terminal whose other side has closed raises, where a pipe gives nothing.
        with suppress(OSError), open(descriptor, "rb", buffering=0) as output:
            while data := output.read(1 << 16):
                self._tail = (self._tail + data)[-_READ_BYTES:]
                if splitter:
                    splitter.feed(data)
                unwritten = self._append_lines(unwritten + data)
        if splitter:
            splitter.feed(b"")
        self._append(self.without_secrets(unwritten))

    def _append_lines(self, data: bytes) -> bytes:
        """Gives back an unfinished line, which may end in half a credential."""
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        if len(data) - end > _MAX_LINE_BYTES:
            end = len(data)
        self._append(self.without_secrets(data[:end]))
        return data[end:]

    def _append(self, data: bytes) -> None:
        with self._lock, suppress(OSError):
            with self.path.open("ab") as file:
                file.write(data)
                is_full = file.tell() >= FILE_BYTES
            if is_full:
                try:
                    self.path.replace(self.path.with_suffix(".old.log"))
                except OSError:  # on Windows, someone has one of them open
                    os.truncate(self.path, 0)


@dataclass(frozen=True, slots=True)
class LogFile:
    """A game's own log, as it was before the game started. The game may add to it or replace it."""

    path: Path
    size_bytes: int = 0
    modified_ns: int = 0
    last_bytes: bytes = b""

    @classmethod
    def as_it_is(cls, path: Path) -> Self:
        with suppress(OSError):
            if path.is_file():
                facts = path.stat()
                last = _read(path, facts.st_size - _STAMP_BYTES, facts.st_size)
                return cls(path, facts.st_size, facts.st_mtime_ns, last)
        return cls(path)

    def tail(self) -> str:
        """Of what has been written since."""
        with suppress(OSError):
            if self.path.is_file() and (facts := self.path.stat()).st_mtime_ns != self.modified_ns:
                before = _read(self.path, self.size_bytes - _STAMP_BYTES, self.size_bytes)
                has_grown = facts.st_size > self.size_bytes and before == self.last_bytes
                start = max(self.size_bytes if has_grown else 0, facts.st_size - _READ_BYTES)
                if _read(self.path, 0, 2) == codecs.BOM_UTF16_LE:
                    return _last_lines(_read(self.path, start & ~1, facts.st_size), "utf-16-le")
                return _last_lines(_read(self.path, start, facts.st_size), "utf-8")
        return ""


def _read(path: Path, start: int, end: int) -> bytes:
    with path.open("rb") as file:
        return file.read(end - file.seek(max(0, start)))


def _last_lines(data: bytes, encoding: str, secrets: Sequence[str] = ()) -> str:
    # A program that prints UTF-16 has a NUL after each letter, and no credential would be seen.
    text = _COLOUR.sub("", data.decode(encoding, "replace").replace("\0", "")).lstrip("\ufeff")
    text = credentials.hide(text, secrets)[-TAIL_BYTES:]
    return "\n".join(re.split(r"\r*\n|\r", text.rstrip())[-TAIL_LINES:])
