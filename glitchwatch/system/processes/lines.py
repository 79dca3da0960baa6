"""Cuts a program's output into lines, however it arrives and however long they are."""

import codecs
import re
from collections.abc import Callable, Sequence

from glitchwatch.system.credentials import HIDDEN

MAX_LENGTH = 2000  # characters of a line

TakeLines = Callable[[Sequence[str]], None]

_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_KEY_BEGINS = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----")
_MAX_KEY_LINES = 120  # more than a key of 8,192 bits has


class LineSplitter:
    """An unfinished line is held back, since it may end in half a credential."""

    def __init__(self, take: TakeLines, encoding: str = "utf-8") -> None:
        self._take = take
        self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        self._unfinished = ""
        self._is_skipping = False
        self._key_lines_left = 0

    def feed(self, data: bytes) -> None:
        """No data means that the output has ended."""
        # A program that prints UTF-16 has a NUL after each letter, which would hide a credential.
        text = self._decoder.decode(data, final=not data).replace("\0", "").replace("\ufeff", "")
        text = self._unfinished + (text if data else f"{text}\n")
        *lines, self._unfinished = text.replace("\r", "\n").split("\n")
        if self._is_skipping and lines:
            lines, self._is_skipping = lines[1:], False
        if self._is_skipping or len(self._unfinished) > MAX_LENGTH:
            lines += [] if self._is_skipping else [self._unfinished]
            self.skip_line()
        if self._key_lines_left or "PRIVATE KEY" in text:
            lines = [self._without_key(line) for line in lines]
        if lines := [_tidy(line) for line in lines if line and not line.isspace()]:
            self._take(lines)

    def skip_line(self) -> None:
        """What comes next is the rest of a line whose start is not known."""
        self._unfinished, self._is_skipping = "", True

    def _without_key(self, line: str) -> str:
        """A private key is the one credential whose lines cannot be recognised one by one."""
        if _KEY_BEGINS.search(line):
            self._key_lines_left = 0 if "-----END" in line else _MAX_KEY_LINES
            return line if "-----END" in line else f"{line} {HIDDEN}"
        if line and self._key_lines_left:
            self._key_lines_left = 0 if "-----END" in line else self._key_lines_left - 1
            return ""
        return line


def _tidy(line: str) -> str:
    if len(line) > MAX_LENGTH:  # the last word goes, since half a credential is not recognised
        kept = line[:MAX_LENGTH]
        line = f"{kept.rpartition(' ')[0] or kept[: MAX_LENGTH // 10]} ..."
    return _TERMINAL_CODE.sub("", line) if "\x1b" in line else line
