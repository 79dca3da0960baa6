"""Adds to a corpus. Several commands may do so at once, and no game ever changes its split."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.manifest import (
    MANIFEST,
    SPLITS,
    Corpus,
    Credit,
    Fault,
    Game,
    Split,
    Still,
    load_corpus,
    save_corpus,
)

_SHARES: dict[Split, float] = {"train": 0.6, "validation": 0.2, "test": 0.2}


def open_corpus(folder: Path) -> Corpus:
    """The corpus in this folder, which is made if there is none."""
    with _locked(folder) as corpus:
        if not (folder / MANIFEST).exists():
            save_corpus(corpus)
        return corpus


def safe_name(name: str) -> str:
    """A name that is safe as a folder on any system, and in any table."""
    return re.sub(r"[^\w+]+", "-", name.lower()).strip("-") or "unnamed"


def find_game(corpus: Corpus, name: str) -> Game | None:
    # Without case, since Windows would put both spellings in one folder.
    return next((game for game in corpus.games if game.name.casefold() == name.casefold()), None)


def choose_split(corpus: Corpus, name: str, wanted: Split | None) -> Split:
    """A new game fills an empty split first, and then the one furthest below its share."""
    if game := find_game(corpus, name):
        if wanted not in (None, game.split):
            raise GlitchwatchError(
                f"{name} is already in the {game.split} split, and moving it to {wanted} would "
                "let a model be measured on what it has learned. "
                "Keep its split, or start a new corpus."
            )
        return game.split
    return wanted or min(SPLITS, key=lambda split: len(corpus.split(split)) / _SHARES[split])


def add_to_game(
    folder: Path,
    name: str,
    split: Split | None,
    stills: Sequence[Still] = (),
    faults: Sequence[Fault] = (),
    held_out: Sequence[Fault] = (),
) -> Game:
    with _locked(folder) as corpus:
        split = choose_split(corpus, name, split)
        old = find_game(corpus, name) or Game(name, split)
        game = replace(
            old,
            stills=tuple({still.path: still for still in (*old.stills, *stills)}.values()),
            faults=tuple({fault.path: fault for fault in (*old.faults, *faults)}.values()),
            held_out=tuple({fault.path: fault for fault in (*old.held_out, *held_out)}.values()),
        )
        games = sorted([game, *(g for g in corpus.games if g is not old)], key=lambda g: g.name)
        save_corpus(replace(corpus, games=tuple(games)))
        return game


def add_to_pictures(folder: Path, credit: Credit, pictures: Sequence[Path]) -> None:
    with _locked(folder) as corpus:
        credits = {known.source: known for known in (*corpus.credits, credit)}
        merged = tuple(dict.fromkeys((*corpus.pictures, *pictures)))
        save_corpus(replace(corpus, pictures=merged, credits=tuple(credits.values())))


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[Corpus]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock", timeout=120):
            yield load_corpus(folder) if (folder / MANIFEST).exists() else Corpus(folder.resolve())
    except OSError as error:
        raise GlitchwatchError(
            f"Cannot write a corpus in {folder}: {error}. Choose a folder that you can write to."
        ) from error
