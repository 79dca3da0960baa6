"""A studio's clean footage as stills, divided so that the last of it is never trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from glitchwatch.capture.files import find_media
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.train.corpus.footage import scene_name, shots
from glitchwatch.train.corpus.likeness import Seen
from glitchwatch.train.corpus.manifest import Game, Still, write_picture
from glitchwatch.train.default.examples import Backdrop, backdrops

LEAST_STILLS = 20

_EVERY_S, _PER_VIDEO = 0.5, 400
_TRAINING_ENDS, _THRESHOLD_ENDS = 0.6, 0.75


@dataclass(frozen=True, slots=True)
class Footage:
    """In this order in time, so that the threshold's part also keeps the other two apart."""

    training: list[Backdrop]
    threshold: list[Backdrop]
    held_back: list[Backdrop]


def read_footage(path: Path, folder: Path) -> Footage:
    """Save the stills of a video, or of a folder of videos and screenshots, in `folder`."""
    seen, stills = Seen(), []
    for file in find_media([path]):
        scene = scene_name(file)
        for index, (time_s, pixels) in enumerate(shots(file, _EVERY_S, _PER_VIDEO)):
            if seen.add(pixels):
                saved = write_picture(folder / f"{scene}-{index:03}.png", pixels)
                stills.append(Still(saved, scene, time_s))
    if len(stills) < LEAST_STILLS:
        raise GlitchwatchError(
            f"{path} has {len(stills)} different frames, and fine-tuning needs {LEAST_STILLS}. "
            "Give a few minutes of clean play, as videos or screenshots."
        )
    first, second = (round(len(stills) * end) for end in (_TRAINING_ENDS, _THRESHOLD_ENDS))
    return Footage(*map(_backdrops, (stills[:first], stills[first:second], stills[second:])))


def _backdrops(stills: Sequence[Still]) -> list[Backdrop]:
    return backdrops(Game("studio", "train", tuple(stills)))
