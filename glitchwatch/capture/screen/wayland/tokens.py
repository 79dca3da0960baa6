"""Keeps the portal's restore tokens, with which a choice is shared again with no dialog."""

import json
import os
from pathlib import Path

from filelock import FileLock

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system.atomic import write_atomically_with

_FORMAT = 1
_LOCK_S = 5.0


def token_file() -> Path:
    chosen = Path(os.environ.get("XDG_STATE_HOME", ""))
    state = chosen if chosen.is_absolute() else Path.home() / ".local" / "state"
    return state / "glitchwatch" / "screencast.json"


def read_tokens() -> dict[str, str]:
    """By the name of the choice. A damaged file has none, so the desktop asks again."""
    try:
        stored = json.loads(token_file().read_bytes())
        version, tokens = stored["format"], stored.get("tokens")
        if version > _FORMAT:
            raise GlitchwatchError(
                f"{token_file()} is from a later glitchwatch. Upgrade, or delete the file."
            )
        return {name: token for name, token in tokens.items() if _is_token(token)}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}


def keep_token(name: str, token: str | None) -> None:
    """None forgets the choice. Raises OSError."""
    if read_tokens().get(name) == token:
        return
    path = token_file()
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock"), _LOCK_S):
        tokens = {key: value for key, value in (read_tokens() | {name: token}).items() if value}
        text = json.dumps({"format": _FORMAT, "tokens": tokens}, indent=2)
        write_atomically_with(path, lambda partial: _write_privately(partial, text))


def _is_token(token: object) -> bool:
    return isinstance(token, str) and token.isascii() and token.isprintable()


def _write_privately(path: Path, text: str) -> None:
    path.unlink(missing_ok=True)  # one that a kill left would keep its mode
    path.touch(0o600, exist_ok=False)
    path.write_text(text + "\n")
