"""Keeps each take's examples in a folder of their own, so that a run can resume."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from glitchwatch.corpus.takes import Take
from glitchwatch.train.change.examples import Examples
from glitchwatch.train.heads.bank import save_arrays
from glitchwatch.train.heads.work import say
from glitchwatch.train.takes import pictures_of_each_game, seconds_per_game

_SCENES = 80  # times the root of a game's seconds, so that no game outweighs the rest


def make_shards(takes: Mapping[Path, Take], work: Path, seed: int, effort: float) -> Iterator[Path]:
    others, seconds = pictures_of_each_game(takes), seconds_per_game(takes)
    for video, take in takes.items():
        shard = work / f"{take.game}-{video.stem}"
        if not shard.exists():
            scenes_per_s = effort * _SCENES / seconds[take.game] ** 0.5
            arrays = Examples(f"{seed} {shard.name}").of_take(video, take, others, scenes_per_s)
            save_arrays(arrays, shard)
            say(f"{shard.name}: {len(arrays.get('names', ())):,} examples")
        if (shard / "names.npy").exists():  # a take that never moved has none
            yield shard
