"""Reads the games' pictures, and keeps them small enough for tens of thousands to fit in memory."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from rich.progress import Progress

from glitchwatch.capture.files.search import Video, read_picture
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels
from glitchwatch.corpus.sheets import spread
from glitchwatch.train.encoder.scenes import Scenes, Shot, hold_back

_QUALITY = 95


@dataclass(frozen=True, slots=True)
class Frames:
    """Pictures of one size, each with the index of its game."""

    jpegs: Sequence[Any]
    games: NDArray[np.int64]

    def pixels(self, chosen: NDArray[np.int64]) -> NDArray[np.uint8]:
        return np.array([cv2.imdecode(self.jpegs[at], cv2.IMREAD_COLOR) for at in chosen])

    def sample(self, count: int) -> "Frames":
        """At most `count` of each game, spread over its pictures."""
        members = (np.flatnonzero(self.games == game).tolist() for game in np.unique(self.games))
        chosen = [at for own in members for at in spread(own, count)]
        return Frames([self.jpegs[at] for at in chosen], self.games[chosen])


def load_frames(
    games: Mapping[str, Scenes], side: int, progress: Progress
) -> tuple[Frames, Frames]:
    """The frames to train on and those held back, as squares of `side` pixels."""
    training, held = zip(*map(hold_back, games.values()), strict=True)
    return _read(training, side, progress), _read(held, side, progress)


def _read(games: Sequence[list[Shot]], side: int, progress: Progress) -> Frames:
    shots, jpegs = [shot for game in games for shot in game], []
    for picture in progress.track(_pictures(shots), len(shots), description="Reading pictures"):
        small = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
        jpegs.append(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1])
    return Frames(jpegs, np.repeat(np.arange(len(games)), [len(game) for game in games]))


def _pictures(shots: Sequence[Shot]) -> Iterator[Pixels]:
    for path, own in itertools.groupby(shots, lambda shot: shot.path):
        if (wanted := {shot.frame for shot in own}) == {None}:
            yield read_picture(path)
            continue
        with Video(path) as video:
            for frame in video.frames():
                if frame.sequence in wanted:
                    wanted.remove(frame.sequence)
                    yield frame.pixels
        if wanted:
            raise GlitchwatchError(f"{path} is shorter than its .json says. Remove both.")
