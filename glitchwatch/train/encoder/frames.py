"""Finds each game's screenshots, and holds back some that are far in time from the rest."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from rich.progress import Progress

from glitchwatch.capture.files.search import find_media, is_video, read_picture
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.manifest import MANIFEST, Corpus, load_corpus

Scenes: TypeAlias = list[list[Path]]  # each in the order taken

MIN_PICTURES = 8
_HELD_SHARE, _GAP_SHARE = 1 / 4, 1 / 8
_LAYOUT = "Give a corpus, or a folder that holds one folder of screenshots for each game."


@dataclass(frozen=True, slots=True)
class Frames:
    """Decoded pictures of one size, each with the index of its game."""

    pixels: NDArray[np.uint8]
    games: NDArray[np.int64]

    @property
    def game_count(self) -> int:
        return int(self.games.max()) + 1


def find_games(folder: Path, wanted: Sequence[str] = ()) -> dict[str, Scenes]:
    """The train games of a corpus, or the sub-folders of any other folder."""
    is_corpus = (folder / MANIFEST).exists()
    games = corpus_games(load_corpus(folder)) if is_corpus else _folder_games(folder)
    if unknown := [name for name in wanted if name not in games]:
        raise GlitchwatchError(
            f"{folder} has no game {unknown[0]!r} to train on. Choose from {', '.join(games)}."
        )
    games = {name: scenes for name, scenes in games.items() if not wanted or name in wanted}
    if len(games) < 2:
        raise GlitchwatchError(
            f"Training needs two or more games, and has {', '.join(games) or 'none'} "
            f"from {folder}. {_LAYOUT}"
        )
    for name, scenes in games.items():
        if (count := sum(map(len, scenes))) < MIN_PICTURES:
            raise GlitchwatchError(
                f"{name} has {count} screenshots, and a game needs {MIN_PICTURES} or more. "
                "Add some, or name the other games with --game."
            )
    return games


def corpus_games(corpus: Corpus) -> dict[str, Scenes]:
    return {
        game.name: _scenes((still.scene, still.path) for still in game.stills)
        for game in corpus.split("train")
        if len(game.stills) >= MIN_PICTURES
    }


def split_in_time(scenes: Scenes) -> tuple[list[Path], list[Path]]:
    """The start of each scene to train on, and its end to hold back. A gap between is unused."""
    training, held = [], []
    for scene in scenes:
        first_held = len(scene) - math.ceil(len(scene) * _HELD_SHARE)
        training += scene[: first_held - math.ceil(len(scene) * _GAP_SHARE)]
        held += scene[first_held:]
    return training, held


def load_frames(
    games: Mapping[str, Scenes], size: tuple[int, int], progress: Progress
) -> tuple[Frames, Frames]:
    """The frames to train on and those held back, at `size`: width and height."""
    training, held = zip(*map(split_in_time, games.values()), strict=True)
    return _decoded(training, size, progress), _decoded(held, size, progress)


def _decoded(games: Sequence[list[Path]], size: tuple[int, int], progress: Progress) -> Frames:
    paths = [path for game in games for path in game]
    pixels = np.empty((len(paths), size[1], size[0], 3), np.uint8)
    for index in progress.track(range(len(paths)), description="Reading pictures"):
        pixels[index] = cv2.resize(read_picture(paths[index]), size, interpolation=cv2.INTER_AREA)
    return Frames(pixels, np.repeat(np.arange(len(games)), [len(game) for game in games]))


def _folder_games(folder: Path) -> dict[str, Scenes]:
    try:
        inside = [path for path in sorted(folder.iterdir()) if path.is_dir()]
    except OSError as error:
        raise GlitchwatchError(f"Cannot read {folder}: {error.strerror}. {_LAYOUT}") from error
    games = {
        game.name: _scenes(_numbered(game))
        for game in inside
        # An encoder's own folder holds plots.
        if not game.name.startswith(".") and not (game / "settings.json").exists()
    }
    return {name: scenes for name, scenes in games.items() if scenes}


def _numbered(game: Path) -> Iterator[tuple[str, Path]]:
    """Names that differ only in a last number, such as lap1-007.png, are taken for one scene."""
    pictures = [path for path in find_media([game]) if not is_video(path)]
    for path in sorted(pictures, key=_natural_order):
        yield str(path.parent / re.sub(r"[0-9]+(?=[^0-9]*$)", "#", path.stem)), path


def _natural_order(path: Path) -> list[int | str]:
    parts = re.split(r"([0-9]+)", path.as_posix())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _scenes(pictures: Iterable[tuple[str, Path]]) -> Scenes:
    """Scenes too short to split count as one, or as the start of another if still too short."""
    named = defaultdict(list)
    for scene, path in pictures:
        named[scene].append(path)
    scenes = [scene for scene in named.values() if len(scene) >= MIN_PICTURES]
    rest = [path for scene in named.values() if len(scene) < MIN_PICTURES for path in scene]
    if scenes and len(rest) < MIN_PICTURES:
        return [rest + scenes[0], *scenes[1:]]
    return [*scenes, rest] if rest else scenes
