"""Chooses the frames of an evaluation. A task is one file, so that each is decoded once."""

import hashlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeVar

from glitchwatch.capture.files.search import find_media, is_video
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import PAPER_KINDS, SINGLE_FRAME_KINDS
from glitchwatch.corpus.manifest import SPLITS, Corpus, Fault, Game, Still
from glitchwatch.corpus.samples import tearing_partner
from glitchwatch.evaluate.records import FrameSet, Truth

# Far above any seed that training counts up to, and still exact in every JSON reader.
FIRST_SEED = 1 << 52

T = TypeVar("T")
_File = TypeVar("_File", Still, Fault)


@dataclass(frozen=True, slots=True)
class Settings:
    """The three counts hold for each split, so asking for another split changes no figure."""

    splits: tuple[str, ...] = ("test",)
    preset: Literal["paper", "wide"] = "paper"
    per_kind: int = 60
    max_clean: int | None = None
    max_faults: int | None = None
    height: int | None = None
    crf: int | None = None
    seed: int = 0
    profile: str | None = None  # its path


@dataclass(frozen=True, slots=True)
class Task:
    file: Path
    frames: tuple[Truth, ...]  # painted ones are made from the file; any other is the file
    mask: Path | None = None
    partner: Path | None = None  # the other frame of a tear


def plan_corpus(corpus: Corpus, settings: Settings) -> list[Task]:
    tasks: list[Task] = []
    for split in dict.fromkeys(settings.splits):
        games = games_in(corpus, split)
        tasks += _still_tasks(corpus.root, games, settings)
        tasks += _fault_tasks(corpus.root, games, settings)
    return tasks


def games_in(corpus: Corpus, split: str) -> tuple[Game, ...]:
    if games := corpus.split(split):
        return games
    present = ", ".join(name for name in SPLITS if corpus.split(name)) or "none"
    raise GlitchwatchError(
        f"{corpus.root} has no game in its {split} split. Add one, or give --split one "
        f"that has games ({present})."
    )


def plan_folders(clean: Sequence[Path], glitched: Sequence[Path]) -> list[Task]:
    given = [(folder, FrameSet.CLEAN_FOLDER) for folder in clean]
    given += [(folder, FrameSet.GLITCHED_FOLDER) for folder in glitched]
    names = Counter(folder.resolve().name for folder, _ in given)
    tasks = []
    for folder, frame_set in given:
        name = folder.resolve().name
        name = name if name and names[name] == 1 else str(folder)
        for file in _pictures_in(folder):
            within = file.relative_to(folder)
            truth = Truth(frame_set, _game_of(within), within.as_posix(), folder=name)
            tasks.append(Task(file, (truth,)))
    _refuse_overlap([folder for folder, _ in given])
    return tasks


def _pictures_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise GlitchwatchError(
            f"{folder} is not a folder. Give --clean and --glitched folders of pictures."
        )
    pictures = [file for file in find_media([folder]) if not is_video(file)]
    if not pictures:
        raise GlitchwatchError(
            f"{folder} holds no pictures. To evaluate on videos, put them in a corpus with "
            "`glitchwatch corpus add`."
        )
    return pictures


def _refuse_overlap(folders: Sequence[Path]) -> None:
    for inner, outer in itertools.permutations(folders, 2):
        if inner.resolve().is_relative_to(outer.resolve()):
            raise GlitchwatchError(
                f"The pictures in {inner} would be counted twice, since {outer} holds them too. "
                "Give folders that do not overlap."
            )


def _game_of(within: Path) -> str:
    if len(within.parts) > 1:
        return within.parts[0]
    return within.stem.rpartition("-")[0] or within.stem


def _hash(*parts: object) -> int:
    """48 bits that are the same on every machine and in every version of Python."""
    text = "\0".join(map(str, parts)).encode(errors="backslashreplace")
    return int.from_bytes(hashlib.sha256(text).digest()[:6])


def _within(root: Path, file: Path) -> str:
    return file.relative_to(root).as_posix()


def _shuffled(
    root: Path, game: Game, items: Sequence[_File], seed: int
) -> list[tuple[Game, _File]]:
    return [(game, x) for x in sorted(items, key=lambda x: _hash(seed, _within(root, x.path)))]


def _interleaved(groups: Sequence[Sequence[T]], limit: int | None) -> list[T]:
    """One of each group, then a second of each, so that any count is spread evenly."""
    turns = itertools.zip_longest(*groups)
    return [item for turn in turns for item in turn if item is not None][:limit]


def _still_tasks(root: Path, games: Sequence[Game], settings: Settings) -> Iterator[Task]:
    # Clean and painted frames both start at the front of one order, and so share their files.
    orders = [_shuffled(root, game, game.stills, settings.seed) for game in games]
    frames: defaultdict[Path, list[Truth]] = defaultdict(list)
    partners: dict[Path, Path] = {}
    for game, still in _interleaved(orders, settings.max_clean):
        path = _within(root, still.path)
        frames[still.path].append(Truth(FrameSet.CLEAN, game.name, path, game.split))
    for game, still, kind, seed in _paintings([order for order in orders if order], settings):
        truth = Truth(FrameSet.PAINTED, game.name, _within(root, still.path), game.split)
        frames[still.path].append(replace(truth, kind=kind, seed=seed))
        if kind == "tearing" and (partner := tearing_partner(game, still)):
            partners[still.path] = partner.path
    for file, truths in frames.items():
        yield Task(file, tuple(truths), partner=partners.get(file))


def _paintings(
    orders: Sequence[Sequence[tuple[Game, Still]]], settings: Settings
) -> Iterator[tuple[Game, Still, str, int]]:
    """The games' turns carry on from kind to kind, so no game gets every remainder."""
    turns = itertools.cycle([itertools.cycle(order) for order in orders])
    tearing_turns = itertools.cycle(map(itertools.cycle, filter(None, map(_tearable, orders))))
    for kind in PAPER_KINDS if settings.preset == "paper" else SINGLE_FRAME_KINDS:
        games = itertools.islice(tearing_turns if kind == "tearing" else turns, settings.per_kind)
        for index, stills in enumerate(games):
            game, still = next(stills)
            yield game, still, kind, FIRST_SEED + _hash(settings.seed, game.name, kind, index)


def _tearable(order: Sequence[tuple[Game, Still]]) -> list[tuple[Game, Still]]:
    scenes = Counter(still.scene for _, still in order)
    return [(game, still) for game, still in order if scenes[still.scene] > 1]


def _fault_tasks(root: Path, games: Sequence[Game], settings: Settings) -> Iterator[Task]:
    orders = [_shuffled(root, game, game.faults, settings.seed) for game in games]
    twins = set()
    for game, fault in _interleaved(orders, settings.max_faults):
        truth = Truth(FrameSet.FAULT, game.name, _within(root, fault.path), game.split)
        truth = replace(truth, kind=fault.kind, fault=fault.name, area=fault.area)
        yield Task(fault.path, (truth,), mask=fault.mask)
        if fault.clean not in twins:
            twins.add(fault.clean)
            twin = Truth(FrameSet.FAULT_TWIN, game.name, _within(root, fault.clean), game.split)
            yield Task(fault.clean, (twin,))


def threshold_half(folder: Path) -> tuple[list[Path], list[str]]:
    """The pictures and names of every other game, so that the rest can still be measured on."""
    tasks = plan_folders([folder], [])
    games = sorted({task.frames[0].game for task in tasks})[::2]
    return [task.file for task in tasks if task.frames[0].game in games], games
