"""Where secrets come from, and what is taken out of text before it leaves the machine."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.store.record import Source

GITHUB_TOKENS = "GH_TOKEN", "GITHUB_TOKEN"  # in the order that GitHub's own tool reads them
JIRA_TOKEN = "JIRA_API_TOKEN"
WEBHOOK_ADDRESS = "GLITCHWATCH_WEBHOOK_URL"
SECRET_VARIABLES = *GITHUB_TOKENS, JIRA_TOKEN, WEBHOOK_ADDRESS
HIDDEN = "[hidden]"

_SHORTEST_SECRET = 8  # anything shorter would turn up in ordinary words
_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z]:[/\\]")
_HOME = re.compile(
    r"(?<![\w.~])(?:[a-z]:[\\/]+users[\\/]+(?:[^\\/:\"\n]{1,64}(?=[\\/])|[^\\/\s\"]+)"
    r"|(?-i:/home|/Users)/[^/\s\"':]+)",
    re.IGNORECASE,
)


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def secret(names: Iterable[str], remedy: str) -> str:
    """The first of these variables that is set."""
    for name in names:
        if value := variable(name):
            if not re.fullmatch(r"[!-~]+", value):  # the HTTP library would quote it in its error
                raise GlitchwatchError(
                    f"{name} has a space, a line break or a character outside ASCII. Copy it again."
                )
            return value
    raise GlitchwatchError(f"{name} is not set. {remedy}")


def secrets(more: Iterable[str] = ()) -> tuple[str, ...]:
    """The values that are kept out of all text."""
    values = *more, *map(variable, SECRET_VARIABLES)
    return tuple(value for value in values if len(value) >= _SHORTEST_SECRET)


def without_secrets(text: str, more: Iterable[str] = ()) -> str:
    for value in secrets(more):
        if value[:_SHORTEST_SECRET] in text:
            text = text.replace(value, HIDDEN)
            for length in range(len(value) - 1, _SHORTEST_SECRET, -1):  # as a title cuts it
                text = text.replace(f"{value[:length]}...", HIDDEN)
    return text


def public(text: str) -> str:
    """A game's log may list its environment, and its paths name whoever ran it."""
    text = without_secrets(text)
    with suppress(RuntimeError):  # an account with no home
        if len((home := Path.home()).parts) > 1:
            text = re.sub(rf"(?<![\w.~]){re.escape(str(home))}(?![\w.-])", "~", text)
    return _HOME.sub("~", text)


def public_values(value: Any) -> Any:
    """`public`, throughout a JSON value."""
    if isinstance(value, dict):
        return {public(key): public_values(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [public_values(item) for item in value]
    return public(value) if isinstance(value, str) else value


def file_name(path: str) -> str:
    """The last part of a path from any system."""
    return re.split(r"[\\/]", path.rstrip("\\/"))[-1]


def source_name(source: Source) -> str:
    is_path = source.type in ("video", "screenshot") or _ABSOLUTE.match(source.name)
    return file_name(source.name) if is_path else source.name
