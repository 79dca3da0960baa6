"""Reads numbered pictures, such as `shot_%05d.png`, as the frames of one video."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from statistics import median_low

import av

from glitchwatch.capture.files.picture import read_picture
from glitchwatch.capture.files.unreadable import unreadable
from glitchwatch.core.errors import GlitchwatchError

_PATTERN = re.compile(r"(.*)%(0\d{1,2})?d(.*)")
_NUMBERED = re.compile(r"(.*?)([0-9]+)([^0-9]*)")
_MIN_FRAMES = 10  # in a row, to look like frames


def is_pattern(path: Path) -> bool:
    """A file of that very name is only a file."""
    return bool(_PATTERN.fullmatch(path.name)) and not os.path.lexists(path)


def patterns_among(pictures: Iterable[Path]) -> list[Path]:
    """A pattern for each set of these that is numbered like frames."""
    sets: defaultdict[tuple[Path, str, str], list[str]] = defaultdict(list)
    for path in pictures:
        if parts := _NUMBERED.fullmatch(path.stem):
            sets[path.parent, parts[1], parts[3] + path.suffix].append(parts[2])
    patterns = []
    for (folder, before, after), digits in sets.items():
        numbers = set(map(int, digits))
        if any(numbers.issuperset(range(first, first + _MIN_FRAMES)) for first in numbers):
            width = min(map(len, digits))
            patterns.append(folder / f"{before}%{f'0{width}' if width > 1 else ''}d{after}")
    return patterns


class NumberedFrames:
    pixel_aspect, is_seekable, may_start_midway = 1.0, True, False

    def __init__(self, pattern: Path, fps: float | None) -> None:
        self._files = _files(pattern)
        if fps is None:
            raise unreadable(pattern, "numbered frames have no times. Give `scan` their --fps.")
        self.fps = fps
        self.fault: str | None = None
        numbers = sorted(self._files)
        # An engine may save only every nth frame.
        self._step = median_low([b - a for a, b in pairwise(numbers)] or [1])
        self._next = numbers[0]
        self.duration_s: float | None = ((numbers[-1] - numbers[0]) / self._step + 1) / fps

    def decode(self) -> Iterator[av.VideoFrame | None]:
        numbers = sorted(number for number in self._files if number >= self._next)
        time_base = 1 / (Fraction(self.fps).limit_denominator(1001) * self._step)
        for before, number in pairwise([self._next, *numbers]):
            if number - before >= 2 * self._step:
                self._note(f"the frame after {self._files[before].name} is missing.")
                yield None
            try:
                frame = av.VideoFrame.from_ndarray(read_picture(self._files[number]), "rgb24")
            except GlitchwatchError as error:
                self._note(f"a frame is lost. {error}")
                yield None
            else:
                frame.pts, frame.time_base = number, time_base
                frame.key_frame = True  # type: ignore[misc,unused-ignore]
                yield frame

    def seek(self, stamp: int) -> None:
        self._next = stamp

    def close(self) -> None:
        """No file stays open."""

    def _note(self, fault: str) -> None:
        self.fault = self.fault or f"{fault} The rest was read."


def _files(pattern: Path) -> dict[int, Path]:
    parts = _PATTERN.fullmatch(pattern.name)
    assert parts
    before, width, after = parts.groups("")
    form = re.compile(rf"{re.escape(before)}([0-9]{{{int(width or 1)},}}){re.escape(after)}")
    try:
        files = {
            int(fit[1]): path
            for path in pattern.parent.iterdir()
            if (fit := form.fullmatch(path.name))
        }
    except OSError as error:
        raise unreadable(pattern, f"{error.strerror}.") from None
    if not files:
        raise unreadable(pattern, "no file fits it. %05d stands for a number of five digits.")
    return files
