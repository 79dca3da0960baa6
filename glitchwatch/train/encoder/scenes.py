"""Finds each game's pictures, in takes or as screenshots, and holds back some scenes."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from glitchwatch.capture.files.search import find_media, is_video
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.manifest import MANIFEST, load_corpus
from glitchwatch.corpus.sheets import spread
from glitchwatch.corpus.takes import FPS, Take, find_takes

PLOT_BEFORE = "tsne-before.png"

_MIN_PICTURES, _FRAMES_OF_TAKES = 8, 5000  # of a game
_HELD_SHARE, _GAP_SHARE = 1 / 4, 1 / 8
_TWIN_MASK = re.compile(r"[0-9]{4}-0-mask\.png")  # it marks the folder of a take's faults
_LAYOUT = "Give a corpus, or a folder that holds one folder of takes or screenshots for each game."


class Shot(NamedTuple):
    path: Path
    frame: int | None = None  # of a take


Scenes: TypeAlias = list[list[Shot]]  # each in the order taken


def find_games(
    folder: Path, wanted: Sequence[str] = (), say: Callable[[str], None] = lambda _: None
) -> dict[str, Scenes]:
    """The train games of a corpus, or the sub-folders of any other folder."""
    games = _corpus_games(folder) if (folder / MANIFEST).exists() else _folder_games(folder, say)
    if unknown := [name for name in wanted if name not in games]:
        raise GlitchwatchError(
            f"{folder} has no game {unknown[0]!r} to train on. Choose from {', '.join(games)}."
        )
    games = {name: scenes for name, scenes in games.items() if not wanted or name in wanted}
    if len(games) < 2:
        remedy = "Give another --game." if wanted else _LAYOUT
        raise GlitchwatchError(
            f"Training needs two or more games, and has {', '.join(games) or 'none'} "
            f"from {folder}. {remedy}"
        )
    for name, scenes in games.items():
        if (count := sum(map(len, scenes))) < _MIN_PICTURES:
            raise GlitchwatchError(
                f"{name} has {count} pictures, and a game needs {_MIN_PICTURES} or more. "
                "Add some, or name the other games with --game."
            )
    return games


def hold_back(scenes: Scenes) -> tuple[list[Shot], list[Shot]]:
    """Pictures to train on, and the last scenes, which come nearest to a quarter of them.

    If the last scene is over three quarters, only its end is held back, after an unused gap.
    """
    shots = [shot for scene in scenes for shot in scene]
    wanted = len(shots) - math.ceil(len(shots) * _HELD_SHARE)
    if len(scenes[-1]) > wanted:
        return shots[: wanted - math.ceil(len(shots) * _GAP_SHARE)], shots[wanted:]
    cut = min(itertools.accumulate(map(len, scenes[:-1])), key=lambda end: abs(end - wanted))
    return shots[:cut], shots[cut:]


def _corpus_games(folder: Path) -> dict[str, Scenes]:
    return {
        game.name: _scenes((still.scene, Shot(still.path)) for still in game.stills)
        for game in load_corpus(folder).split("train")
        if len(game.stills) >= _MIN_PICTURES
    }


def _folder_games(folder: Path, say: Callable[[str], None]) -> dict[str, Scenes]:
    try:
        inside = [path for path in sorted(folder.iterdir()) if path.is_dir()]
    except OSError as error:
        raise GlitchwatchError(f"Cannot read {folder}: {error.strerror}. {_LAYOUT}") from error
    games = {}
    for game in inside:
        if game.name.startswith(".") or (game / PLOT_BEFORE).exists():  # an encoder's own folder
            continue
        if scenes := _scenes([*_numbered(game), *_played(find_takes(game))]):
            games[game.name] = scenes
        else:
            say(f"{game.name} is left out: it has no screenshots, and no take fit for training.")
    return games


def _played(takes: Mapping[Path, Take]) -> list[tuple[str, Shot]]:
    shots = [
        (take.scene, Shot(video, frame))
        for video, take in takes.items()
        if take.is_for_training
        for frame in range(math.ceil(take.loading_s * FPS), int(take.duration_s * FPS))
        if not any(start <= frame / FPS <= end for start, end in take.pauses_s)
    ]
    return spread(shots, _FRAMES_OF_TAKES)


def _numbered(game: Path) -> Iterator[tuple[str, Shot]]:
    """Names that differ only in a last number, such as lap1-007.png, are taken for one scene."""
    pictures = [path for path in find_media([game]) if not is_video(path)]
    twins = {path.parent for path in pictures if _TWIN_MASK.fullmatch(path.name)}
    for path in sorted((each for each in pictures if each.parent not in twins), key=_natural_order):
        yield str(path.parent / re.sub(r"[0-9]+(?=[^0-9]*$)", "#", path.stem)), Shot(path)


def _natural_order(path: Path) -> list[int | str]:
    parts = re.split(r"([0-9]+)", path.as_posix())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _scenes(shots: Iterable[tuple[str, Shot]]) -> Scenes:
    """Very short scenes count as one, or as the start of another if still too short."""
    named = defaultdict(list)
    for scene, shot in shots:
        named[scene].append(shot)
    scenes = [scene for scene in named.values() if len(scene) >= _MIN_PICTURES]
    rest = [shot for scene in named.values() if len(scene) < _MIN_PICTURES for shot in scene]
    if scenes and len(rest) < _MIN_PICTURES:
        return [rest + scenes[0], *scenes[1:]]
    return [*scenes, rest] if rest else scenes
