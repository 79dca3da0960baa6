"""Finds the second frame that tearing needs, without holding the video in memory."""

from collections import deque
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

from glitchwatch.capture.files.search import Video
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Frame, Pixels

PAPER_FRAMES_APART = 100
# Not the very last frame, which is often a repeat in a recording that outran the game.
WIDE_FRAMES_APART = 3


class SecondFrames:
    def __init__(self, path: Path, preset: str) -> None:
        self._paper = preset == "paper"
        self._recent: deque[Pixels] = deque(maxlen=1 if self._paper else WIDE_FRAMES_APART + 1)
        self._index = -1
        self._ahead, self._behind = _Reader(path), _Reader(path)

    def advance(self, picture: Pixels) -> None:
        self._recent.append(picture)
        self._index += 1

    def other(self) -> Pixels | None:
        """None where the video has no such frame; the painter then uses a shifted copy."""
        if self._paper:
            other = self._ahead.at(self._index + PAPER_FRAMES_APART)
            if other is None:
                other = self._behind.at(self._index - PAPER_FRAMES_APART)
        else:
            other = self._recent[0] if self._index else None
        return other if other is not None and other.shape == self._recent[-1].shape else None

    def close(self) -> None:
        self._ahead.close()
        self._behind.close()


class _Reader:
    """Its own pass over the video, opened on first use. It only moves forward."""

    def __init__(self, path: Path) -> None:
        self._frames = _readable_frames(path)
        self._index = -1
        self._frame: Frame | None = None

    def at(self, index: int) -> Pixels | None:
        while self._index < index:
            self._index, self._frame = self._index + 1, next(self._frames, None)
        return self._frame.rgb() if self._frame else None

    def close(self) -> None:
        self._frames.close()


def _readable_frames(path: Path) -> Generator[Frame, None, None]:
    with suppress(GlitchwatchError), Video(path) as video:  # the main pass reports any damage
        yield from video.frames()
