"""Adds one's own videos and screenshots to a corpus: one folder a game, all of it clean."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from pathlib import Path

from glitchwatch.capture.files.search import Video, find_media, is_video, read_picture
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import NS_PER_S, Pixels
from glitchwatch.corpus.duplicates import DuplicateFilter
from glitchwatch.corpus.games.recipe import known_games, load_recipe
from glitchwatch.corpus.manifest import Split, Still, read_rgb, write_picture
from glitchwatch.corpus.outcome import Outcome
from glitchwatch.corpus.recording.stills import still_path
from glitchwatch.corpus.update import (
    add_to_game,
    choose_split,
    find_game,
    open_corpus,
    safe_name,
)

_HASHED_BYTES = 1 << 20
_SAVE_EVERY = 100  # stills: the most work that an interruption loses, short of one video


def add_footage(
    folder: Path, footage: Path, splits: Mapping[str, Split], every_s: float, per_video: int
) -> Iterator[Outcome]:
    """`splits` is by game name. A file that cannot be read is reported, and the rest are added."""
    games = _game_folders(footage, folder)
    wanted = {safe_name(name): split for name, split in splits.items()}
    if unknown := sorted(set(wanted) - {safe_name(game.name) for game in games}):
        raise GlitchwatchError(
            f"{footage} has no folder for {', '.join(unknown)}. Correct the name given to --split."
        )
    for loose in (path for path in find_media([footage]) if path.parent == footage):
        yield Outcome(str(loose), "left out. Move it into its game's folder.", failed=True)
    for game in games:
        name = safe_name(game.name)
        try:
            usual = load_recipe(name).split if name in known_games() else None
            corpus = open_corpus(folder)
            split = wanted.get(name, None if find_game(corpus, name) else usual)
            choose_split(corpus, name, split)
            yield from _add_game(corpus.root, game, split, every_s, per_video)
        except GlitchwatchError as error:
            yield Outcome(name, str(error), failed=True)


def _game_folders(footage: Path, corpus: Path) -> list[Path]:
    remedy = "Give a folder that holds one folder of videos and screenshots for each game."
    try:
        inside = [path for path in sorted(footage.iterdir()) if path.is_dir()]
    except OSError as error:
        raise GlitchwatchError(f"Cannot read {footage}: {error.strerror}. {remedy}") from error
    if footage.resolve() == corpus.resolve():
        raise GlitchwatchError(
            f"{footage} is the corpus itself. Keep the corpus in another folder."
        )
    games = [p for p in inside if not p.name.startswith(".") and p.resolve() != corpus.resolve()]
    if not games:
        raise GlitchwatchError(f"{footage} has no folders in it. {remedy}")
    return games


def _add_game(
    root: Path, source: Path, split: Split | None, every_s: float, per_video: int
) -> Iterator[Outcome]:
    name, seen, added = safe_name(source.name), DuplicateFilter(), 0
    game = find_game(open_corpus(root), name)
    for still in game.stills if game else ():
        seen.add(read_rgb(still.path))
    scenes = {still.scene for still in game.stills} if game else set()
    pending: list[Still] = []
    for path in find_media([source]):
        try:
            if (scene := scene_name(path)) in scenes or path.resolve().is_relative_to(root):
                continue
            for index, (time_s, pixels) in enumerate(shots(path, every_s, per_video)):
                if seen.add(pixels):
                    saved = write_picture(still_path(root, name, scene, index), pixels)
                    pending.append(Still(saved, scene, round(time_s, 3)))
                    added += 1
        except GlitchwatchError as error:
            yield Outcome(name, str(error), failed=True)
        if len(pending) >= _SAVE_EVERY:
            game, pending = add_to_game(root, name, split, stills=pending), []
    if pending:
        game = add_to_game(root, name, split, stills=pending)
    if game is None:
        raise GlitchwatchError(f"{source} has no readable video or screenshot. Put some there.")
    yield Outcome(name, f"{added} new stills, {len(game.stills)} in all ({game.split})")


def scene_name(path: Path) -> str:
    """By content, since recorders use the same file names again."""
    try:
        if not path.is_file():
            raise GlitchwatchError(f"Cannot read {path}: it is not a file. Remove it.")
        with path.open("rb") as file:
            content = file.read(_HASHED_BYTES) + str(path.stat().st_size).encode()
    except OSError as error:
        raise GlitchwatchError(f"Cannot read {path}: {error.strerror}.") from error
    return f"{safe_name(path.stem)[:40]}-{hashlib.sha256(content).hexdigest()[:8]}"


def shots(path: Path, every_s: float, limit: int) -> Iterator[tuple[float, Pixels]]:
    if not is_video(path):
        yield 0.0, read_picture(path)
        return
    with Video(path) as video:
        step_s, due, taken = max(every_s, (video.duration_s or 0) / limit), 0, 0
        for frame in video.frames():
            time_s = frame.time_ns / NS_PER_S
            if (slot := math.floor(time_s / step_s + 1e-6)) >= due and taken < limit:
                due, taken = slot + 1, taken + 1
                yield time_s, frame.rgb()
