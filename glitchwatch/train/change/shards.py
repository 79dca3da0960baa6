"""Keeps each take's examples in a folder of their own, so that a run can resume."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from glitchwatch.corpus.takes import Take
from glitchwatch.train.change.examples import Examples, some_pictures
from glitchwatch.train.heads.bank import save_arrays
from glitchwatch.train.heads.work import say

_OTHERS = 2  # pictures from each game
_SCENES = 80  # times the root of a game's seconds, so that no game outweighs the rest


def make_shards(takes: Mapping[Path, Take], work: Path, seed: int, effort: float) -> Iterator[Path]:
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
