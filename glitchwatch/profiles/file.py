"""Reads a profile, and writes a calibration into it without disturbing what people wrote."""

import codecs
import dataclasses
import errno
import hashlib
import re
import shutil
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tomlkit.exceptions import TOMLKitError

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import DETECTED_KINDS
from glitchwatch.profiles.editing import with_calibration
from glitchwatch.profiles.profile import LOADING_LIMIT_S, Calibration, Profile
from glitchwatch.profiles.schema import FORMAT, ProfileMistakes, parse_profile
from glitchwatch.system.atomic import write_atomically_with

_MAX_BYTES = 256 << 10
# The parser's time and memory grow with the square of a key's parts. A profile's have two.
_ENDLESS_KEY = re.compile(
    r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){16}"""
)

TEMPLATE = f"""\
# A glitchwatch profile. Edit it freely: `glitchwatch calibrate` keeps edits and comments.
# `glitchwatch profile THIS_FILE` checks it, and draws a preview of the ignored regions.
format = {FORMAT}

# "low", "normal", "high", or a number from 0 to 1. Higher finds more, and is wrong more often.
sensitivity = "normal"

# A game that has declared itself loading for this many seconds has frozen.
loading_limit_s = {LOADING_LIMIT_S:.0f}

# Parts of the picture to ignore, as left, top, right and bottom in fractions of it.
# Remove each line's # to use this one, and repeat the three lines for more.
# [[ignore]]
# name = "minimap"
# box = [0.8, 0.0, 1.0, 0.25]

# Files to copy into each live incident. Paths start from this file's folder.
# [attach]
# files = ['saves/*.sav']  # of each pattern, the newest
# folders = ['replays']  # where the game may name files itself

[clips]
before_s = 5
after_s = 3

[kinds]  # true, false, or a sensitivity for that kind alone
""" + "".join(f"{kind} = true\n" for kind in DETECTED_KINDS)


@dataclass(frozen=True, slots=True)
class ProfileFile:
    path: Path
    profile: Profile
    sha256: str

    def memory_path(self, calibration: Calibration) -> Path:
        return self.path.resolve().with_name(calibration.memory)


def read_profile(path: Path, own_kinds: Sequence[str] = ()) -> ProfileFile:
    data = _read(path)
    return ProfileFile(
        path, _profile(path, _document(path, data), own_kinds), hashlib.sha256(data).hexdigest()
    )


def real_path(path: Path) -> Path:
    """Where the profile is, or will be, once links are followed."""
    try:
        path.stat()
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise GlitchwatchError(f"{path} is a link that leads to itself. Remove it.") from error
    return path.resolve()


def new_memory_path(path: Path, model_sha256: str) -> Path:
    """The profile holds its name, which must thus be UTF-8, and a plain name on every system."""
    target = real_path(path)
    stem = re.sub(r"[\\\ud800-\udfff]", "_", target.stem)
    return target.with_name(f"{stem}.{model_sha256[:8]}.memory")


def create_profile(path: Path) -> None:
    _write(path, TEMPLATE.encode())


def save_calibration(path: Path, calibration: Calibration) -> None:
    """Add it, or replace the same model's. The file is read now, since it may have been edited."""
    data = _read(path) if path.exists() else TEMPLATE.encode()
    before = _profile(path, _document(path, data))
    refusal = GlitchwatchError(
        f"{path} is laid out in a way that a calibration cannot be added to, and was left as "
        "it is. Calibrate into a new file, and copy your settings there."
    )
    try:
        text = with_calibration(_text(data), calibration)
    except TOMLKitError as error:
        raise refusal from error
    after = _profile(path, _document(path, text.encode()))
    same_settings = after == dataclasses.replace(before, calibrations=after.calibrations)
    if not same_settings or calibration not in after.calibrations:
        raise refusal
    bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    _write(path, bom + (text.replace("\n", "\r\n") if b"\r\n" in data else text).encode())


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


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig").replace("\r\n", "\n")


def _document(path: Path, data: bytes) -> dict[str, Any]:
    """Not by tomlkit, which takes minutes over a few kilobytes of dotted keys."""
    try:
        text = _text(data)
    except UnicodeDecodeError as error:
        raise GlitchwatchError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    if endless := _ENDLESS_KEY.search(text):
        number = text.count("\n", 0, endless.start()) + 1
        raise GlitchwatchError(f"{path}: line {number} has too many dotted parts. Delete it.")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        lines = text.split("\n")
        place = re.search(r"\(at (?:line (\d+), column \d+|end of document)\)$", str(error))
        number = int(place[1] or len(text.rstrip().split("\n"))) if place else 0
        shown = f"\n    {lines[number - 1].strip()[:100]}" if 0 < number <= len(lines) else ""
        raise GlitchwatchError(
            f"{path} is not valid TOML: {str(error)[:200].rstrip('.')}. Words need straight "
            f"quotes, true and false are lower case, and a key or [table] is given once.{shown}"
        ) from error


def _profile(path: Path, fields: dict[str, Any], own_kinds: Sequence[str] = ()) -> Profile:
    if type(fields.get("format")) is int and FORMAT < fields["format"] < 2**63:  # TOML's range
        raise GlitchwatchError(
            f"{path} is in profile format {fields['format']}, and this glitchwatch reads up to "
            f"{FORMAT}. Upgrade glitchwatch."
        )
    try:
        return parse_profile(fields, own_kinds)
    except ProfileMistakes as error:
        lines = (f"{path}: {mistake}" for mistake in error.args)
        raise GlitchwatchError("\n".join(lines)) from error


def _write(path: Path, data: bytes) -> None:
    target = real_path(path)  # a link stays a link

    def write(partial: Path) -> None:
        partial.write_bytes(data)
        if target.exists():
            shutil.copymode(target, partial)

    try:
        write_atomically_with(target, write)
    except OSError as error:
        raise GlitchwatchError(
            f"Cannot write {path}: {error.strerror}. Make it writable, or name another file."
        ) from error
