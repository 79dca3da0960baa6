"""Prepares other people's text for a page that may be sent to anyone."""

import json
import re
from pathlib import Path

from glitchwatch.core.text import printable
from glitchwatch.store.scrubber import Scrubber

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_MAX_VALUE_LENGTH = 500  # characters; incident.json has the rest


class Text:
    """Takes out folders and credentials, and spells out what cannot be seen."""

    def __init__(self, out: Path) -> None:
        self._scrubber = Scrubber(out)
        self.json = self._scrubber.json

    def line(self, text: str) -> str:
        return _visible(self._scrubber.text(text))

    def value(self, value: object) -> str:
        value = self.json(value)  # before it is cut, since half a token would not be known
        text = _visible(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:_MAX_VALUE_LENGTH]}..."

    def lines(self, text: str) -> str:
        plain = _COLOUR_CODE.sub("", self._scrubber.text(text)).expandtabs(4)
        return "\n".join(map(_visible, plain.splitlines()))


def _visible(text: str) -> str:
    return text if text.isprintable() else printable(text)
