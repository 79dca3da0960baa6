"""A folder or a zip that a report is written to. The old report stays until the new is complete."""

import os
import re
import secrets
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from filelock import FileLock, Timeout

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.report.page.markup import FORMAT, GENERATOR
from glitchwatch.system.atomic import rename, write_atomically

PAGE = "index.html"

_LOCK = ".glitchwatch-lock"
_LOCK_WAIT_S = 300
_FILES = re.compile(r"glitchwatch-[0-9a-f]{12}")
_PAGE_MARK = re.compile(rf'<meta name="generator" content="{GENERATOR} (\d{{1,9}})">'.encode())
_ZIP_MARK = re.compile(rf"{GENERATOR} (\d{{1,9}})".encode())
_HEAD_BYTES = 512
_IGNORED_FILES = _LOCK, f".{PAGE}.part", ".DS_Store", "Thumbs.db", "desktop.ini"


class Destination(Protocol):
    files: str  # the folder beside the page, which every name but the page's starts with

    def add(self, name: str, data: bytes) -> None: ...

    def add_file(self, name: str, source: Path) -> bool:
        """False if it cannot be read any more."""


class _Folder:
    def __init__(self, path: Path) -> None:
        self._path, self.files = path, f"glitchwatch-{secrets.token_hex(6)}"

    def add(self, name: str, data: bytes) -> None:
        if name == PAGE:  # the last, and the one step that replaces the report
            write_atomically(self._path / name, data)
        else:
            (self._path / name).write_bytes(data)

    def add_file(self, name: str, source: Path) -> bool:
        with suppress(OSError):  # another disk, or a file system without hard links
            os.link(source, self._path / name)
            return True
        try:
            reader = source.open("rb")
        except OSError:
            return False
        with reader, (self._path / name).open("wb") as writer:
            shutil.copyfileobj(reader, writer)
        return True


class _Zip:
    files = "files"

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive

    def add(self, name: str, data: bytes) -> None:
        self._archive.writestr(name, data, zipfile.ZIP_DEFLATED)

    def add_file(self, name: str, source: Path) -> bool:
        try:
            data = source.read_bytes()
        except OSError:
            return False
        self._archive.writestr(name, data)  # clips and pictures are compressed already
        return True


@contextmanager
def folder(path: Path) -> Iterator[Destination]:
    """Each writing has its own folder of files, so whatever else is in `path` is never touched."""
    _check_folder(path)
    path.mkdir(parents=True, exist_ok=True)
    with _locked(path):
        destination = _Folder(path)
        (path / destination.files).mkdir()
        try:
            yield destination
        except BaseException:
            shutil.rmtree(path / destination.files, ignore_errors=True)
            raise
        for old in path.iterdir():
            if _FILES.fullmatch(old.name) and old.name != destination.files:
                shutil.rmtree(old, ignore_errors=True)  # what Windows holds open goes next time


@contextmanager
def archive(path: Path) -> Iterator[Destination]:
    if path.exists():
        _check_mark(path, _ZIP_MARK.fullmatch(_comment(path)))
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        with zipfile.ZipFile(partial, "x") as zipped:
            zipped.comment = f"{GENERATOR} {FORMAT}".encode()
            yield _Zip(zipped)
        rename(partial, path)
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    try:
        with FileLock(path / _LOCK, timeout=_LOCK_WAIT_S):
            yield
    except Timeout as error:
        raise GlitchwatchError(f"Another glitchwatch is writing {path}. Try again.") from error


def _check_folder(path: Path) -> None:
    if (path / PAGE).is_file():
        with (path / PAGE).open("rb") as page:
            _check_mark(path, _PAGE_MARK.search(page.read(_HEAD_BYTES)))
    elif path.exists() and not (path.is_dir() and _is_unused(path)):
        _check_mark(path, None)


def _is_unused(path: Path) -> bool:
    """Empty, but for what a first writing left when it was killed."""
    names = {entry.name for entry in path.iterdir()}
    return all(
        name in _IGNORED_FILES or (_LOCK in names and _FILES.fullmatch(name)) for name in names
    )


def _comment(path: Path) -> bytes:
    with suppress(zipfile.BadZipFile):
        if path.is_file():
            with zipfile.ZipFile(path) as zipped:
                return zipped.comment
    return b""


def _check_mark(path: Path, mark: re.Match[bytes] | None) -> None:
    if not mark:
        raise GlitchwatchError(
            f"{path} is not a glitchwatch report, so it is left as it is. "
            "Move it, or write the report to a new place."
        )
    if int(mark[1]) > FORMAT:
        raise GlitchwatchError(
            f"{path} is a report in format {int(mark[1])}, and this glitchwatch replaces up to "
            f"{FORMAT}. Upgrade glitchwatch, or write to a new place."
        )
