"""Puts a calibration into a profile's text, and leaves every other line where it is.

Each table is edited alone. Given the whole file, tomlkit gathers [[ignore]] tables that stand
apart, and leaves their comments above other tables.
"""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from glitchwatch.profiles.profile import Calibration

_NOTE = "by `glitchwatch calibrate`, which replaces these values"
_HEADING = re.compile(r"^(?:[ \t]*(?:#.*)?\n)*[ \t]*(\[)?", re.MULTILINE)  # and comments above


def with_calibration(text: str, calibration: Calibration) -> str:
    """`text` is a valid profile, with LF line ends."""
    parts: list[Any] = [tomlkit.parse(part) for part in _tables(text)]
    top, fields, ending = parts[0], dataclasses.asdict(calibration), ""
    del fields["has_anomaly_memory"]
    if "format" not in top:
        top["format"] = 1
    if not _replace(parts, fields):
        fields = {key: value for key, value in fields.items() if value != {}}
        if "calibration" in top:  # as an inline array, which no [[table]] may extend
            top["calibration"].append(fields)
        else:
            _, table = tomlkit.dumps({"calibration": [fields]}).split("\n", 1)
            ending = f"\n[[calibration]] # {_NOTE}\n{table}"
    edited = "".join(part.as_string() for part in parts)
    return edited + ("\n" if ending and not edited.endswith("\n") else "") + ending


def _tables(text: str) -> Iterator[str]:
    """What stands above the first heading, and then each heading with its keys."""
    start = 0
    for heading in _HEADING.finditer(text):
        if heading[1] and _is_whole(text[start : heading.start()]):
            yield text[start : heading.start()]
            start = heading.start()
    yield text[start:]


def _is_whole(text: str) -> bool:
    """Not if it ends inside a value of several lines."""
    try:
        tomlkit.parse(text)
    except TOMLKitError:
        return False
    return True


def _replace(parts: Sequence[Any], fields: Mapping[str, Any]) -> bool:
    """Every calibration of the same model, since a merge can leave two. False if there is none."""
    found = is_own = False
    for held in (part.get("calibration", []) for part in parts):
        if isinstance(held, list):
            for table in held:
                if is_own := table["sha256"] == fields["sha256"]:
                    found = True
                    _update(table, {key: fields[key] for key in table if key in fields})
        elif is_own:  # [calibration.thresholds] belongs to the [[calibration]] above it
            _update(held["thresholds"], fields["thresholds"])
    return found


def _update(table: Any, fields: Mapping[str, Any]) -> None:
    """Key by key, which keeps the comments around each."""
    for key in set(table) - set(fields):
        del table[key]
    for key, value in fields.items():
        if isinstance(value, Mapping):
            _update(table[key], value)
        else:
            table[key] = value
