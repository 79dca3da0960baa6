"""Keeps each take's examples in a folder of their own, so that a run can resume."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from glitchwatch.capture.files.search import Video
from glitchwatch.core.frame import NS_PER_S, Pixels
from glitchwatch.corpus.takes import Take
from glitchwatch.train.change.examples import Examples
from glitchwatch.train.heads.bank import save_arrays
from glitchwatch.train.heads.work import say

_SCENES = 80  # times the root of a game's seconds, so that no game outweighs the rest
_PICTURES_PER_GAME = 2


def make_shards(takes: Mapping[Path, Take], work: Path, seed: int, effort: float) -> Iterator[Path]:
    others, seconds = _pictures_of_each_game(takes), _seconds_per_game(takes)
    for video, take in takes.items():
        shard = work / f"{take.game}-{video.stem}"
        if not shard.exists():
            scenes_per_s = effort * _SCENES / seconds[take.game] ** 0.5
            arrays = Examples(f"{seed} {shard.name}").of_take(video, take, others, scenes_per_s)
            save_arrays(arrays, shard)
            say(f"{shard.name}: {len(arrays.get('names', ())):,} examples")
        if (shard / "names.npy").exists():  # a take that never moved has none
            yield shard


def _seconds_per_game(takes: Mapping[Path, Take]) -> Counter[str]:
    seconds: Counter[str] = Counter()
    for take in takes.values():
        seconds[take.game] += round(take.duration_s) or 1
    return seconds


def _pictures_of_each_game(takes: Mapping[Path, Take]) -> list[Pixels]:
    """For examples that need a picture from elsewhere."""
    videos = {take.game: video for video, take in takes.items()}
    return [each for video in videos.values() for each in _pictures(video, _PICTURES_PER_GAME)]


def _pictures(video: Path, count: int) -> list[Pixels]:
    with Video(video) as opened:
        frames = opened.frames(every_ns=3 * NS_PER_S)
        return [frame.pixels for frame in islice(frames, 2 + count)][-count:]  # after its loading
