"""Prepares other people's text for a page that may be sent to anyone."""

import json
import os
import re
from functools import lru_cache
from pathlib import Path

from glitchwatch.core.text import printable
from glitchwatch.report.filing.privacy import public, secrets

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_LONGEST_VALUE = 500  # characters; incident.json has the rest
_REMEMBERED = 4096
_TOKEN_START = 4  # characters, since a title may have cut the rest


class Text:
    """Takes out this machine's folders and tokens, and spells out what cannot be seen."""

    def __init__(self, out: Path) -> None:
        folders = sorted({str(out.absolute()), str(out.resolve())}, key=len, reverse=True)
        self._prefixes = [folder + os.sep for folder in folders]
        self._signs = ["/", "\\", *(token[:_TOKEN_START] for token in secrets())]
        self.line = lru_cache(_REMEMBERED)(self._line)  # most of an incident's text repeats

    def value(self, value: object) -> str:
        spelled = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        text = self.line(spelled)  # before it is cut, since half a token would not be known
        return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."

    def lines(self, text: str) -> str:
        plain = _COLOUR_CODE.sub("", self._discreet(text)).expandtabs(4)
        return "\n".join(map(_visible, plain.splitlines()))

    def _line(self, text: str) -> str:
        return _visible(self._discreet(text))

    def _discreet(self, text: str) -> str:
        if not any(sign in text for sign in self._signs):  # nearly always, and far cheaper
            return text
        for prefix in self._prefixes:
            text = text.replace(prefix, "")
        return public(text)


def _visible(text: str) -> str:
    return text if text.isprintable() else printable(text)
