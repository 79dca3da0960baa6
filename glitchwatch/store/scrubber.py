"""Takes credentials and home folders out of everything that is meant for sharing."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from glitchwatch.store.record import Source
from glitchwatch.system import credentials

_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z]:[/\\]")
_SLASH = r"(?:[\\/]++|%2F|%5C)"
_START = r"(?:(?<![\w.~/])|(?<=-[A-Z])|(?<=file://)|(?<=\\[nt]))"  # as in levels/home, it is none
_LETTER = r"(?:(?!%2F|%5C)[^\\/:;,\"<>|?*=\s])"
# A Windows account's name may have spaces, which only a further folder or a quote can prove.
_ACCOUNT = rf"(?:{_LETTER}++(?: {_LETTER}++){{1,3}}(?={_SLASH}|\")|{_LETTER}*(?!['`.)\]]){_LETTER})"
_ANY_HOME = re.compile(
    # After a drive, or the ways in which Unreal, NT, Wine, WSL and MSYS spell one.
    rf"(?:{_START}(?:[a-z](?::|%3A)|(?:/mnt|/cygdrive)?/[a-z])|file:///[a-z]:|\$|volume\d+"
    rf"|(?<![\w./\\])(?:\.\.[\\/]+)*\.\.){_SLASH}(?:users|home){_SLASH}{_ACCOUNT}"
    rf"|{_START}(?-i:(?:/var|/usr)?(?:\\?/|\\+|%2F)(?:home|Users)){_SLASH}"
    rf"(?:{_LETTER}*(?!['`.)\]]){_LETTER})",
    re.IGNORECASE,
)
_REMEMBERED = 4096
_MAY_NAME_A_HOME = re.compile("users|home", re.IGNORECASE)


class Scrubber:
    """Scrub before cutting a text short: half of a credential may not be recognised."""

    def __init__(self, out: Path | None = None) -> None:
        """Paths in `out` become relative to it."""
        self._known = known_credentials()
        folders = {str(out.absolute()), str(out.resolve())} if out else set()
        self._prefixes = [folder + os.sep for folder in sorted(folders, key=len, reverse=True)]
        self._own_home = _own_home()
        self.text = lru_cache(_REMEMBERED)(self._text)  # most of an incident's text repeats

    def json(self, value: Any) -> Any:
        return credentials.hide_in_json(value, self.text)

    def _text(self, text: str) -> str:
        text = credentials.hide(text, self._known)
        for prefix in self._prefixes:
            text = text.replace(prefix, "")
        text = self._own_home.sub("~", text) if self._own_home else text
        return _ANY_HOME.sub("~", text) if _MAY_NAME_A_HOME.search(text) else text


def scrub(text: str) -> str:
    """For a few texts. For many, keep a Scrubber."""
    return Scrubber().text(text)


def scrub_json(value: Any) -> Any:
    return Scrubber().json(value)


def without_credentials(value: Any) -> Any:
    """For a record, which keeps its paths for use on this machine."""
    known = known_credentials()
    return credentials.hide_in_json(value, lambda text: credentials.hide(text, known))


def known_credentials(command: Sequence[str] | None = None) -> tuple[str, ...]:
    """Those in the environment and in a command line: by default ours, which has the game's."""
    arguments = sys.argv[1:] if command is None else command
    return _known(tuple(os.environ.items()), tuple(arguments))


def file_name(path: str) -> str:
    """The last part of a path from any system."""
    return re.split(r"[\\/]", path.rstrip("\\/"))[-1]


def source_name(source: Source) -> str:
    is_path = source.type in ("video", "screenshot") or _ABSOLUTE.match(source.name)
    return file_name(source.name) if is_path else source.name


@lru_cache(1)
def _known(variables: tuple[tuple[str, str], ...], arguments: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(credentials.known_values(variables, arguments))


def _own_home() -> re.Pattern[str] | None:
    """Wherever it is, with either slash, doubled or not."""
    with suppress(RuntimeError):  # an account with no home
        if len((home := Path.home()).parts) > 1:
            parts = map(re.escape, re.split(r"[\\/]", str(home)))
            return re.compile(rf"{_START}{_SLASH.join(parts)}(?![\w-]|\.\w)", re.IGNORECASE)
    return None
