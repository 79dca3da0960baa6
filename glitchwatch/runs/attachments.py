"""Chooses the saves and replays that an incident gets, and packs them as files.zip.

A sender names files, but only the profile says where they may be. With no profile, none is read.
"""

import glob
import os
import re
import stat
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.core.incident import Marker
from glitchwatch.profiles.profile import AttachRules
from glitchwatch.store.record import AttachedFile
from glitchwatch.store.scrubber import file_name, without_credentials
from glitchwatch.system.atomic import write_atomically_with

KEY = "attach_files"  # of a context, or of a marker's data
MAX_NAMED = 8

_MAX_PATH_LENGTH = 1024
_MAX_NAME_LENGTH = 100
_MAX_MATCHES = 10_000
_TRIES = 3  # for a file that the game is writing
# Without O_NONBLOCK, opening a pipe would wait for ever.
_OPEN_FLAGS = sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK"))


@dataclass(frozen=True, slots=True)
class Wanted:
    rules: AttachRules
    base: Path  # the profile's folder
    named: tuple[str, ...]  # by the sender
    is_remote: bool


def named_in(context: Mapping[str, Any], markers: Sequence[Marker]) -> tuple[str, ...]:
    """The context's, and then those of the last marker of each name, the newest first."""
    latest: dict[str, Any] = {}
    for marker in reversed(markers):
        if KEY in marker.data:
            latest.setdefault(marker.name, marker.data[KEY])
    values = context.get(KEY), *latest.values()
    names = (name for value in values for name in (value if isinstance(value, list) else [value]))
    paths = (name for name in names if isinstance(name, str) and 0 < len(name) <= _MAX_PATH_LENGTH)
    return tuple(dict.fromkeys(paths))[:MAX_NAMED]


def pack(wanted: Wanted, target: Path) -> list[AttachedFile]:
    """Says what became of each. With nothing to copy, there is no zip."""
    listed: list[AttachedFile] = []
    contents: dict[str, bytes] = {}
    copied: set[Path] = set()
    for asked, find in _finders(wanted):
        try:
            if (path := find()) not in copied:
                data = _read(path, wanted.rules.max_bytes - sum(map(len, contents.values())))
                copied.add(path)
                name = _plain_name(path.name)
                while name.casefold() in map(str.casefold, contents):
                    name = f"{len(contents) + 1}-{name}"
                contents[name] = data
                listed.append(AttachedFile(name=name, size_bytes=len(data)))
        except (OSError, ValueError, GlitchwatchError) as error:
            listed.append(AttachedFile(name=_plain_name(asked), problem=explain(error)))
    if contents:
        write_atomically_with(target, partial(_write_zip, contents))
    return listed


def _finders(wanted: Wanted) -> Iterator[tuple[str, Callable[[], Path]]]:
    for name in wanted.named:
        yield name, partial(_allowed, name, wanted)
    for pattern in wanted.rules.files:
        yield pattern, partial(_newest, pattern, wanted.base)


def _expanded(text: str) -> str:
    return os.path.expanduser(os.path.expandvars(text))  # noqa: PTH111 - Path's may raise


def _newest(pattern: str, base: Path) -> Path:
    """Only * and ? are wildcards: brackets are common in the names of folders."""
    found = []
    matches = glob.iglob(_expanded(pattern).replace("[", "[[]"), root_dir=base)  # noqa: PTH207
    for path in (base / match for match in islice(matches, _MAX_MATCHES)):
        with suppress(OSError):
            if path.is_file():
                found.append((path.stat().st_mtime_ns, path))
    if not found:
        raise GlitchwatchError("no such file was there")
    return _real(max(found)[1])


def _allowed(name: str, wanted: Wanted) -> Path:
    if wanted.is_remote:
        raise GlitchwatchError("a sender on another machine may name no files")
    folders = [wanted.base / _expanded(folder) for folder in wanted.rules.folders]
    real_folders = [_real(folder) for folder in folders]
    # By its spelling first, since Windows logs in to a network path that is only looked at.
    spelled = [_normal(folder / name) for folder in folders]
    roots = [*map(_normal, folders), *real_folders]
    paths = [_real(path) for path in spelled if _is_within(path, roots)]
    if not (paths := [path for path in paths if _is_within(path, real_folders)]):
        raise GlitchwatchError("it is in none of the profile's [attach] folders")
    return next((path for path in paths if path.exists()), paths[0])


def _normal(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - which touches no disk


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path's raises at a link that leads to itself


def _is_within(path: Path, folders: Sequence[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _read(path: Path, max_bytes: int) -> bytes:
    """`path` has no links in it, and is refused if it has gained one since."""
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | _OPEN_FLAGS)) as file:
        for _ in range(_TRIES):
            before = os.fstat(file.fileno())
            if not stat.S_ISREG(before.st_mode) or _real(path) != path:
                raise GlitchwatchError("it is not an ordinary file")
            if before.st_size > max_bytes:
                raise GlitchwatchError(
                    f"its {before.st_size / 1e6:,.1f} MB do not fit in the profile's max_mb"
                )
            file.seek(0)
            data, after = file.read(before.st_size), os.fstat(file.fileno())
            if (after.st_size, after.st_mtime_ns) == (before.st_size, before.st_mtime_ns):
                return data
            if after.st_size > before.st_size == len(data):  # a replay that is being recorded
                return data
    raise GlitchwatchError("the game kept changing it")


def _plain_name(path: str) -> str:
    """Safe to unpack on any system."""
    name = re.sub(r"[^\w .()-]", "_", without_credentials(file_name(path)))
    return name[-_MAX_NAME_LENGTH:].strip(" .") or "file"


def _write_zip(contents: Mapping[str, bytes], path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in contents.items():
            archive.writestr(name, data)
