"""A baseline file: a zip of JSON, thumbnails and JPEGs. docs/formats.md describes it."""

import io
import json
import math
import threading
import zipfile
import zlib
from pathlib import Path
from typing import IO, Annotated

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field

from glitchwatch import __version__
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import NS_PER_S, Pixels
from glitchwatch.detectors.baseline.views import FARTHEST, THUMBNAIL, KeptView

FORMAT = 1
SUFFIX = ".baseline"
MAX_VIEWS = 200_000  # more than a day of play

_CONTENTS, _THUMBNAILS = "baseline.json", "thumbnails.rgb"
_THUMBNAIL_SHAPE = *THUMBNAIL[::-1], 3
_MAX_CONTENTS_BYTES, _MAX_PICTURE_BYTES, _MAX_PIXELS = 256 << 20, 4 << 20, 1 << 22
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError, EOFError),
    *(KeyError, TypeError, ValueError, OverflowError),
)


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class RunEntry(_Stored):
    """A video, a live stream or one screenshot."""

    name: str = ""  # a file's is relative to the folder that was given
    game: str | None = None
    build: str | None = None
    is_screenshot: bool = False


class ViewEntry(_Stored):
    run: Annotated[int, Field(ge=0)]
    time_s: float
    level: str | None = None
    camera: tuple[Annotated[float, Field(ge=-FARTHEST, le=FARTHEST)], ...] = ()


class Contents(_Stored):
    format: int = FORMAT
    glitchwatch: str = __version__
    runs: list[RunEntry]
    views: Annotated[list[ViewEntry], Field(max_length=MAX_VIEWS)]


class BaselineWriter:
    """One thread at a time may use it. Pictures go straight to the file."""

    def __init__(self, file: IO[bytes]) -> None:
        self.runs: list[RunEntry] = []
        self.views: list[ViewEntry] = []
        self._archive, self._thumbnails = zipfile.ZipFile(file, "w"), bytearray()

    def add(self, run: int, view: KeptView) -> None:
        """`run` is its place in `runs`."""
        if len(self.views) >= MAX_VIEWS:
            raise GlitchwatchError(
                f"A baseline holds at most {MAX_VIEWS:,} views, or 27 hours. Use less footage."
            )
        self._archive.writestr(zipfile.ZipInfo(_picture_name(len(self.views))), view.jpeg)
        time_s = round(view.time_ns / NS_PER_S, 3)
        self.views.append(ViewEntry(run=run, time_s=time_s, level=view.level, camera=view.camera))
        self._thumbnails += view.thumbnail.tobytes()

    def close(self) -> None:
        contents = json.dumps(Contents(runs=self.runs, views=self.views).model_dump())
        with self._archive as archive:
            for name, data in (_CONTENTS, contents.encode()), (_THUMBNAILS, self._thumbnails):
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)

    def abandon(self) -> None:
        self._archive.close()


class BaselineFile:
    """Any thread may use it. Pictures stay in the file until they are asked for."""

    def __init__(self, file: IO[bytes], path: Path) -> None:
        """It takes over `file`. `path` is for messages."""
        self._file, self.path, self._lock = file, path, threading.Lock()
        try:
            self._archive = zipfile.ZipFile(file)
            self.contents = self._read_contents()
            count = len(self.contents.views)
            data = self._read(_THUMBNAILS, count * math.prod(_THUMBNAIL_SHAPE))
            self.thumbnails = np.frombuffer(data, np.uint8).reshape(count, *_THUMBNAIL_SHAPE)
            for number in range(count):  # now, and not hours into a soak
                self._read(_picture_name(number), _MAX_PICTURE_BYTES)
        except (*_DAMAGE, OSError) as error:
            raise self._damaged() from error

    @property
    def checksums(self) -> list[int]:
        return [entry.CRC for entry in self._archive.infolist()]

    def picture(self, number: int) -> Pixels:
        try:
            with self._lock:
                jpeg = self._read(_picture_name(number), _MAX_PICTURE_BYTES)
            with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as image:
                if math.prod(image.size) > _MAX_PIXELS:
                    raise ValueError("too large")
                return np.array(image.convert("RGB"))
        except (*_DAMAGE, OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise self._damaged() from error

    def close(self) -> None:
        self._file.close()

    def _read_contents(self) -> Contents:
        fields = json.loads(self._read(_CONTENTS, _MAX_CONTENTS_BYTES))
        if fields["format"] > FORMAT:
            raise GlitchwatchError(
                f"{self.path} is in baseline format {fields['format']}, and this glitchwatch "
                f"reads up to {FORMAT}. Upgrade glitchwatch."
            )
        contents = Contents.model_validate(fields)
        if any(view.run >= len(contents.runs) for view in contents.views):
            raise ValueError("a view has no run")
        return contents

    def _read(self, name: str, max_bytes: int) -> bytes:
        if self._archive.getinfo(name).file_size > max_bytes:
            raise ValueError("too large")
        return self._archive.read(name)

    def _damaged(self) -> GlitchwatchError:
        return GlitchwatchError(
            f"{self.path} is damaged, or is not a baseline. Restore it, or make it again with "
            "--save-baseline."
        )


def is_baseline_file(path: Path) -> bool:
    """By its suffix, or by how one begins."""
    if path.suffix.lower() == SUFFIX:
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(2) == b"PK"


def holds_baseline(path: Path) -> bool:
    """Also if it is damaged or empty, so long as its name says so. Another zip file does not."""
    if not path.is_file():
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return _CONTENTS in archive.namelist()
    except _DAMAGE:
        return path.suffix.lower() == SUFFIX


def count_views(path: Path) -> int:
    """0 if it cannot be read."""
    try:
        with zipfile.ZipFile(path) as archive:
            return sum(name.endswith(".jpg") for name in archive.namelist())
    except (*_DAMAGE, OSError):
        return 0


def _picture_name(number: int) -> str:
    return f"views/{number:06}.jpg"
