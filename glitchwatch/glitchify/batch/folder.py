"""The output folder. Files are only ever added to it, so nothing can be overwritten."""

import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import BinaryIO

from PIL import Image

from glitchwatch.core.box import box_of
from glitchwatch.glitchify.batch import manifest
from glitchwatch.glitchify.batch.layers import Glitch, Layers
from glitchwatch.glitchify.batch.manifest import Appearance, Entry

PAINTED, MASKS, SHEETS = "painted", "masks", "sheets"
_STEM_BYTES = 200  # leaves room for a kind and a number within the usual limit of 255


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        manifest.check_can_add_to(root / manifest.NAME)
        self._unlisted: list[Path] = []

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """After a failure or Ctrl-C, remove what the manifest does not list yet."""
        self._unlisted = []
        try:
            yield
        except BaseException:
            for path in self._unlisted:
                path.unlink(missing_ok=True)
            raise

    def create(self, stem: PurePath, suffix: str) -> tuple[BinaryIO, str]:
        """A new file, numbered if the name is taken, and its path within the folder."""
        (self.root / stem.parent).mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            name = stem.parent / f"{stem.name}{f'-{number}' if number > 1 else ''}{suffix}"
            try:
                file = (self.root / name).open("xb")
            except FileExistsError:
                continue
            self._unlisted.append(self.root / name)
            break
        return file, name.as_posix()

    def save(self, stem: PurePath, image: Image.Image) -> str:
        file, name = self.create(stem, ".png")
        with file:
            image.save(file, "PNG", compress_level=3)
        return name

    def appearances(
        self, layers: Layers, masks: PurePath | None, frame: int, time_s: float
    ) -> dict[Glitch, Appearance]:
        """Say where each glitch is, saving its mask under a name that starts with `masks`."""
        found = {}
        for glitch, painted in layers.items():
            mask = None
            if masks is not None:
                mask = self.save(PurePath(f"{masks}-{glitch.kind}"), Image.fromarray(painted.mask))
            found[glitch] = Appearance(frame, time_s, box_of(painted.mask, digits=5), mask)
        return found

    def list_in_manifest(self, entry: Entry) -> None:
        with (self.root / manifest.NAME).open("ab") as file:
            file.write(entry.to_json().encode() + b"\n")
        self._unlisted = []


def stem_for(name: PurePath) -> PurePath:
    """Where an input's copies go within `painted`."""
    stem = name.stem.strip(".") or "picture"
    while len(os.fsencode(stem)) > _STEM_BYTES:
        stem = stem[:-1]
    return PAINTED / name.parent / stem


def masks_for(painted: str) -> PurePath:
    return MASKS / PurePath(painted).relative_to(PAINTED).with_suffix("")
