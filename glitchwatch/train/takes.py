"""What the recipes that train on takes need to know of the whole set."""

from collections import Counter
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from glitchwatch.capture.files.search import Video
from glitchwatch.core.frame import NS_PER_S, Pixels
from glitchwatch.corpus.takes import Take

_PICTURES_PER_GAME = 2


def seconds_per_game(takes: Mapping[Path, Take]) -> Counter[str]:
    seconds: Counter[str] = Counter()
    for take in takes.values():
        seconds[take.game] += round(take.duration_s) or 1
    return seconds


def pictures_of_each_game(takes: Mapping[Path, Take]) -> list[Pixels]:
    """For examples that need a picture from elsewhere."""
    videos = {take.game: video for video, take in takes.items()}
    return [each for video in videos.values() for each in _pictures(video, _PICTURES_PER_GAME)]


def _pictures(video: Path, count: int) -> list[Pixels]:
    with Video(video) as opened:
        frames = opened.frames(every_ns=3 * NS_PER_S)
        return [frame.pixels for frame in islice(frames, 2 + count)][-count:]  # after its loading
