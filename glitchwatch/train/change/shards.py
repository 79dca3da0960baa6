"""Keeps each take's examples in a folder of their own, so that a run can resume."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np

from glitchwatch.store.whole import rename
from glitchwatch.train.change.examples import Arrays, Examples, some_pictures
from glitchwatch.train.corpus.takes import Take

_OTHERS = 2  # pictures from each game
_SCENES = 80  # times the root of a game's seconds, so that no game outweighs the rest


def make_shards(
    takes: Mapping[Path, Take], work: Path, seed: int, effort: float, say: Callable[[str], None]
) -> Iterator[Path]:
    firsts = {take.game: video for video, take in takes.items()}
    others = [picture for video in firsts.values() for picture in some_pictures(video, _OTHERS)]
    seconds: Counter[str] = Counter()
    for take in takes.values():
        seconds[take.game] += round(take.duration_s) or 1
    for video, take in takes.items():
        shard = work / f"{take.game}-{video.stem}"
        if not shard.exists():
            scenes_per_s = effort * _SCENES / seconds[take.game] ** 0.5
            arrays = Examples(f"{seed} {shard.name}").of_take(video, take, others, scenes_per_s)
            save_arrays(arrays, shard)
            say(f"{shard.name}: {len(arrays.get('names', ())):,} examples")
        if (shard / "names.npy").exists():  # a take that never moved has none
            yield shard


def save_arrays(arrays: Arrays, folder: Path) -> None:
    draft = folder.with_name(f".{folder.name}")
    draft.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        np.save(draft / f"{name}.npy", array)
    rename(draft, folder)


def load_arrays(folder: Path) -> Arrays:
    """They stay on the disk until they are read."""
    return {path.stem: np.asarray(np.load(path, mmap_mode="r")) for path in folder.glob("*.npy")}
