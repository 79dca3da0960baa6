"""Extra clean pictures: wallpapers and game art from Debian's packages, or a folder of one's own.

They belong to no game, and widen what a model takes for normal.
"""

import contextlib
import fnmatch
import functools
import hashlib
import io
import tempfile
import tomllib
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageOps

from glitchwatch.capture.files.search import find_media, is_video
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels
from glitchwatch.corpus.duplicates import DuplicateFilter, is_blank
from glitchwatch.corpus.games.launch import run_apt
from glitchwatch.corpus.manifest import Credit
from glitchwatch.corpus.outcome import Outcome
from glitchwatch.corpus.update import add_to_pictures, open_corpus, safe_name

SOURCES = Path(__file__).with_name("picture_sources.toml")
MAX_SIZE = (1920, 1080)
MIN_SIDE = 360

_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "TGA")
_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tga")
_ARCHIVES = (".pk3", ".zip", ".wz")

_Candidate: TypeAlias = tuple[str, Callable[[], bytes]]  # a name, and how to read it


@dataclass(frozen=True, slots=True)
class PackageSource:
    credit: Credit  # its source is the package's name
    include: tuple[str, ...]  # patterns for paths in the package, which go on into archives
    exclude: tuple[str, ...]
    limit: int

    def wants(self, name: str) -> bool:
        def matches(patterns: tuple[str, ...]) -> bool:
            return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)

        is_picture = name.lower().endswith(_SUFFIXES)
        return is_picture and matches(self.include) and not matches(self.exclude)


def package_sources() -> dict[str, PackageSource]:
    return {
        package: PackageSource(
            Credit(package, entry["credit"], entry["licence"]),
            tuple(entry["include"]),
            tuple(entry.get("exclude", ())),
            entry["limit"],
        )
        for package, entry in tomllib.loads(SOURCES.read_text(encoding="utf-8")).items()
    }


def add_packages(folder: Path, packages: Sequence[str] | None = None) -> Iterator[Outcome]:
    sources = package_sources()
    if unknown := [package for package in packages or () if package not in sources]:
        raise GlitchwatchError(
            f"No pictures are listed for {', '.join(unknown)}. Choose from: {', '.join(sources)}. "
            "For a folder of your own, use --from."
        )
    done = {credit.source for credit in open_corpus(folder).credits}
    for package in packages or sources:
        try:
            if package in done:
                yield Outcome(package, "already added")
            else:
                yield Outcome(package, f"{_add_package(folder, sources[package])} pictures")
        except GlitchwatchError as error:
            yield Outcome(package, str(error), failed=True)


def _add_package(folder: Path, source: PackageSource) -> int:
    """Download the package without installing it, and take its pictures. Returns how many."""
    with tempfile.TemporaryDirectory(prefix="glitchwatch-") as work:
        run_apt(["apt-get", "download", source.credit.source], Path(work))
        for archive in Path(work).glob("*.deb"):
            run_apt(["dpkg-deb", "--extract", str(archive), "tree"], Path(work))
        return add_unpacked(folder, source, Path(work, "tree").rglob("*"))


def add_unpacked(folder: Path, source: PackageSource, files: Iterable[Path]) -> int:
    with contextlib.ExitStack() as archives:
        candidates = [
            (name, read)
            for path in files
            for name, read in _contents(path, archives)
            if source.wants(name)
        ]
        # In an order that is fixed, but unlike the alphabet's, so that the limit keeps a mixture.
        candidates.sort(key=lambda c: _digest(c[0].partition("/usr/")[2].encode()))
        return _store(folder, source.credit, candidates, source.limit)


def add_folder(folder: Path, pictures: Path, credit: str, licence: str) -> Iterator[Outcome]:
    name = safe_name(pictures.resolve().name)
    if not pictures.is_dir():
        raise GlitchwatchError(f"{pictures} is not a folder. Give a folder of clean pictures.")
    root = folder.resolve()
    paths = [
        path
        for path in find_media([pictures])
        if not is_video(path) and not path.resolve().is_relative_to(root)
    ]
    candidates: list[_Candidate] = [(str(p), p.read_bytes) for p in paths if p.is_file()]
    count = _store(folder, Credit(name, credit, licence), candidates, len(paths))
    left_out = (
        f"; {len(paths) - count} left out as unreadable, small, transparent, blank or repeats"
    )
    yield Outcome(name, f"{count} pictures{left_out if count < len(paths) else ''}")


def _contents(path: Path, archives: contextlib.ExitStack) -> Iterator[_Candidate]:
    if path.is_symlink() or not path.is_file():
        return
    if path.suffix in _ARCHIVES and zipfile.is_zipfile(path):
        archive = archives.enter_context(zipfile.ZipFile(path))
        for member in archive.namelist():
            yield f"{path.as_posix()}/{member}", functools.partial(archive.read, member)
    else:
        yield path.as_posix(), path.read_bytes


def _store(folder: Path, credit: Credit, candidates: list[_Candidate], limit: int) -> int:
    home = open_corpus(folder).root / "pictures" / credit.source
    seen, stored = DuplicateFilter(), list[Path]()
    for _, read in candidates:
        if len(stored) == limit:
            break
        pixels = _decode(read)
        if pixels is not None and not _looks_faulty(pixels) and seen.add(pixels):
            path = home / f"{_digest(pixels.tobytes())}.jpg"
            home.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(path, quality=95, subsampling=0)
            stored.append(path)
    if not stored:
        raise GlitchwatchError(
            f"{credit.source} has no usable picture among {len(candidates)} files. A picture must "
            f"be readable, opaque, not blank, and at least {MIN_SIDE} pixels a side."
        )
    add_to_pictures(folder, credit, stored)
    return len(stored)


def _decode(read: Callable[[], bytes]) -> Pixels | None:
    """None for what is unreadable, too small, or has holes, as sprites and atlases do."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(read()), formats=_FORMATS) as opened,
        ):
            if min(opened.size) < MIN_SIDE:
                return None
            opened.draft("RGB", MAX_SIZE)
            if opened.has_transparency_data:
                alpha = np.asarray(opened.convert("RGBA").getchannel("A"))
                if (alpha < 250).mean() > 0.02:
                    return None
            picture = ImageOps.exif_transpose(opened).convert("RGB")
    except (OSError, ValueError, SyntaxError, zipfile.BadZipFile, Image.DecompressionBombError):
        return None
    picture.thumbnail(MAX_SIZE, Image.Resampling.BICUBIC)
    return np.array(picture) if min(picture.size) >= MIN_SIDE else None


def _looks_faulty(pixels: Pixels) -> bool:
    """Blank pictures, colour keys and normal maps would teach that such faults are normal."""
    sample = pixels[::8, ::8].reshape(-1, 3).astype(np.int16)
    magenta = (np.abs(sample - (255, 0, 255)).max(axis=1) < 16).mean()
    unit_length = np.abs(np.linalg.norm(sample / 127.5 - 1, axis=1) - 1) < 0.08
    normals = (unit_length & (sample[:, 2] > 200)).mean()
    return bool(is_blank(pixels) or magenta > 0.005 or normals > 0.9)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
