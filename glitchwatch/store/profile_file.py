"""Reads a profile, and writes a calibration into it without disturbing what people wrote."""

import codecs
import dataclasses
import hashlib
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import DETECTED_KINDS
from glitchwatch.core.profile import Calibration, Profile
from glitchwatch.store.profile_schema import FORMAT, ProfileMistakes, parse_profile
from glitchwatch.store.whole import write_whole_with

_MAX_BYTES = 256 << 10
_MOST_MISTAKES = 10

TEMPLATE = f"""\
# A glitchwatch profile. Edit it freely: `glitchwatch calibrate` keeps edits and comments.
# `glitchwatch profile THIS_FILE` checks it, and draws a preview of the ignored regions.
format = {FORMAT}

# "low", "normal", "high", or a number from 0 to 1. Higher finds more, and is wrong more often.
sensitivity = "normal"

# Parts of the picture to ignore, as left, top, right and bottom in fractions of it.
# Remove each line's # to use this one, and repeat the three lines for more.
# [[ignore]]
# name = "minimap"
# box = [0.8, 0.0, 1.0, 0.25]

[clips]
before_s = 5
after_s = 3

[kinds]  # true, false, or a sensitivity for that kind alone
""" + "".join(f"{kind} = true\n" for kind in DETECTED_KINDS)

_CALIBRATION_NOTE = "by `glitchwatch calibrate`, which replaces these values"


@dataclass(frozen=True, slots=True)
class ProfileFile:
    path: Path
    profile: Profile
    sha256: str

    def memory_path(self, calibration: Calibration) -> Path:
        return self.path.resolve().with_name(calibration.memory)


def read_profile(path: Path) -> ProfileFile:
    data = _read(path)
    return ProfileFile(
        path, _profile(path, _document(path, data)), hashlib.sha256(data).hexdigest()
    )


def create_profile(path: Path) -> None:
    _write(path, TEMPLATE.encode())


def save_calibration(path: Path, calibration: Calibration) -> None:
    """Add it, or replace the same model's. The file is read now, since it may have been edited."""
    data = _read(path) if path.exists() else TEMPLATE.encode()
    document = _document(path, data)
    before = _profile(path, document)
    if "format" not in document:
        document["format"] = 1
    _put(document, calibration)
    text = document.as_string()
    after = _profile(path, tomlkit.parse(text))
    if after != dataclasses.replace(before, calibrations=after.calibrations):
        raise GlitchwatchError(
            f"{path} is laid out in a way that a calibration cannot be added to, and was left as "
            "it is. Calibrate into a new file, and copy your settings there."
        )
    bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    _write(path, bom + (text.replace("\n", "\r\n") if b"\r\n" in data else text).encode())


def _put(document: Any, calibration: Calibration) -> None:
    fields = dataclasses.asdict(calibration)
    for table in document.get("calibration", ()):
        if table["sha256"] == calibration.sha256:
            _update(table, fields)
            return
    if not document.get("calibration"):
        document.pop("calibration", None)
        document.append("calibration", tomlkit.aot())
    if isinstance(document["calibration"], tomlkit.items.AoT):
        table = tomlkit.item(fields).comment(_CALIBRATION_NOTE)
        table.trivia.indent = "\n"
        document["calibration"].append(table)
    else:
        document["calibration"].append(fields)


def _update(table: Any, fields: Mapping[str, Any]) -> None:
    """Key by key, which keeps the comments around each."""
    for key in set(table) - set(fields):
        del table[key]
    for key, value in fields.items():
        if isinstance(value, Mapping):
            _update(table[key], value)
        else:
            table[key] = value


def _read(path: Path) -> bytes:
    if not path.exists():
        raise GlitchwatchError(
            f"There is no profile {path}. Make one with `glitchwatch calibrate CLEAN --profile "
            "FILE`, or an empty one with `glitchwatch profile FILE --new`."
        )
    try:
        if not path.is_file() or path.stat().st_size > _MAX_BYTES:
            raise GlitchwatchError(
                f"{path} is not a profile, which is a text file of at most {_MAX_BYTES >> 10} KiB. "
                "Name a .toml file."
            )
        return path.read_bytes()
    except OSError as error:
        raise GlitchwatchError(f"Cannot read {path}: {error.strerror}.") from error


def _document(path: Path, data: bytes) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(data.decode("utf-8-sig").replace("\r\n", "\n"))
    except UnicodeDecodeError as error:
        raise GlitchwatchError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except (TOMLKitError, ValueError, RecursionError) as error:
        lines = data.decode("utf-8-sig").split("\n")
        number = getattr(error, "line", 0)
        shown = f"\n    {lines[number - 1].strip()[:100]}" if 0 < number <= len(lines) else ""
        raise GlitchwatchError(
            f"{path} is not valid TOML: {str(error)[:200].rstrip('.')}. Words need straight "
            f"quotes, true and false are lower case, and a key or [table] is given once.{shown}"
        ) from error


def _profile(path: Path, document: tomlkit.TOMLDocument) -> Profile:
    fields = document.unwrap()
    if type(fields.get("format")) is int and fields["format"] > FORMAT:
        raise GlitchwatchError(
            f"{path} is in profile format {fields['format']}, and this glitchwatch reads up to "
            f"{FORMAT}. Upgrade glitchwatch."
        )
    try:
        return parse_profile(fields)
    except ProfileMistakes as error:
        lines = (f"{path}: {mistake}" for mistake in error.args[:_MOST_MISTAKES])
        raise GlitchwatchError("\n".join(lines)) from error


def _write(path: Path, data: bytes) -> None:
    target = path.resolve()  # a link stays a link

    def write(partial: Path) -> None:
        partial.write_bytes(data)
        if target.exists():
            shutil.copymode(target, partial)

    try:
        write_whole_with(target, write)
    except OSError as error:
        raise GlitchwatchError(
            f"Cannot write {path}: {error.strerror}. Make it writable, or name another file."
        ) from error
