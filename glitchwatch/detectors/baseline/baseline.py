"""The views of one or more good runs, and the ways to look one up."""

import bisect
import hashlib
import itertools
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.box import Box
from glitchwatch.core.frame import Pixels
from glitchwatch.detectors.baseline.cameras import Cameras
from glitchwatch.detectors.baseline.file import BaselineFile
from glitchwatch.detectors.baseline.index import Index
from glitchwatch.detectors.baseline.sketch import Sketch, coarse, sketch_of
from glitchwatch.detectors.baseline.views import THUMBNAIL
from glitchwatch.detectors.still.ignoring import covered
from glitchwatch.motion.view import spread

_CANDIDATES = 8
_OTHER_LEVEL = ""  # no level has this name
_SAMPLES, _UNCHANGED = 24, 8  # views; levels of 255
_MOST_FIXED = 0.6  # of the picture; beyond this it is the camera that stands still


class Baseline:
    """Any thread may use it. Runs and views are numbered across all its files."""

    def __init__(
        self,
        files: Sequence[BaselineFile],
        ignored: Sequence[Box] = (),
        folders: Sequence[Path] = (),
        is_folder: bool = False,
    ) -> None:
        """A screenshot's name is its path within the `folders` that are scanned."""
        self._files, self._folders, self._is_folder = files, folders, is_folder
        self._starts = [0, *itertools.accumulate(len(file.contents.views) for file in files)]
        self.runs = [run for file in files for run in file.contents.runs]
        firsts = itertools.accumulate((len(file.contents.runs) for file in files), initial=0)
        self.views = [
            view.model_copy(update={"run": first + view.run})
            for file, first in zip(files, firsts, strict=False)
            for view in file.contents.views
        ]
        self.cameras = Cameras(self.views)
        self._thumbnails = np.concatenate([file.thumbnails for file in files])
        self._shown = ~spread(covered(ignored, *THUMBNAIL[::-1]))
        self._sketches = np.stack([self.sketch(each) for each in self._thumbnails])
        self._indexes = self._indexes_by_level()
        self._by_run: dict[int, list[int]] = defaultdict(list)
        self._by_name: dict[str, list[int]] = defaultdict(list)
        for number, view in enumerate(self.views):
            self._by_run[view.run].append(number)
            if self.runs[view.run].is_screenshot:
                self._by_name[_stem(self.runs[view.run].name)].append(number)

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr([file.checksums for file in self._files]).encode()).hexdigest()

    def close(self) -> None:
        for file in self._files:
            file.close()

    def sketch(self, thumbnail: Pixels) -> Sketch:
        return sketch_of(thumbnail, self._shown)

    def like(self, sketch: Sketch, level: str | None) -> list[int]:
        index = self._indexes.get(level, self._indexes[_OTHER_LEVEL])
        return index.nearest(coarse(sketch), _CANDIDATES)

    def likeness(self, sketch: Sketch, numbers: Sequence[int]) -> NDArray[np.float32]:
        return np.asarray(self._sketches[numbers] @ sketch)

    def named(self, screenshot: Path) -> list[int]:
        """The pictures that are its match, whatever they show."""
        if len(self.views) == 1 and self._by_name and not self._is_folder:
            return [0]
        return self._by_name.get(_stem(relative_name(screenshot, self._folders)), [])

    def at(self, run: int, time_s: float) -> int:
        """The view of that run that is nearest in time."""
        numbers = self._by_run[run]
        place = bisect.bisect(numbers, time_s, key=lambda n: self.views[n].time_s)
        near = numbers[max(0, place - 1) : place + 1]
        return min(near, key=lambda n: abs(self.views[n].time_s - time_s))

    def may_show(self, number: int, level: str | None) -> bool:
        """A source that names no level, such as the screen, may show any."""
        return level is None or self.views[number].level in (None, level)

    def picture(self, number: int) -> Pixels:
        place = bisect.bisect(self._starts, number) - 1
        return self._files[place].picture(number - self._starts[place])

    def telling_cells(self, number: int) -> NDArray[np.bool_]:
        """Those of a view's thumbnail that set it apart from other views, which a HUD does not."""
        others = self._thumbnails[:: len(self.views) // _SAMPLES + 1].astype(np.int16)
        is_same = np.abs(others - self._thumbnails[number]).max(axis=3) <= _UNCHANGED
        fixed = is_same.mean(axis=0) >= 0.5
        return np.asarray(self._shown & ~(fixed & (fixed.mean() <= _MOST_FIXED)))

    def _indexes_by_level(self) -> dict[str | None, Index]:
        rows = np.stack([coarse(each) for each in self._sketches])
        numbers: dict[str | None, list[int]] = defaultdict(list, {_OTHER_LEVEL: []})
        for number, view in enumerate(self.views):
            numbers[view.level].append(number)
        of_any = numbers.pop(None, [])
        indexes: dict[str | None, Index] = {None: Index(rows, np.arange(len(rows)))}
        for level, own in numbers.items():
            has_all = len(own) + len(of_any) == len(rows)
            indexes[level] = (
                indexes[None] if has_all else Index(rows, np.array(own + of_any, np.intp))
            )
        return indexes


def relative_name(path: Path, folders: Sequence[Path]) -> str:
    whole = path.absolute()
    inside = (each.absolute() for each in folders if each.absolute() in whole.parents)
    return whole.relative_to(next(inside, whole.parent)).as_posix()


def _stem(name: str) -> str:
    """A picture keeps its name in another format, and on a disk that ignores case."""
    return name.removesuffix(PurePosixPath(name).suffix).casefold()
