"""A studio's clean footage as stills, divided so that the last of it is never trained on."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from glitchwatch.capture.files.search import find_media, read_picture
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels
from glitchwatch.core.text import printable
from glitchwatch.corpus.duplicates import DuplicateFilter
from glitchwatch.corpus.footage import scene_name, shots
from glitchwatch.corpus.manifest import Game, Still, write_picture
from glitchwatch.train.default.examples import CleanStill, clean_stills
from glitchwatch.train.tuning.reviews import Incidents

MIN_STILLS = 20

_EVERY_S, _PER_VIDEO = 0.5, 400
_TRAINING_ENDS, _THRESHOLD_ENDS = 0.6, 0.75


@dataclass(frozen=True, slots=True)
class Footage:
    """In this order in time, so that the threshold's part also keeps the other two apart."""

    training: list[CleanStill]
    threshold: list[CleanStill]
    held_back: list[CleanStill]


def read_footage(path: Path, folder: Path, reviewed: Incidents) -> Footage:
    """Save the stills of a video, or of a folder of videos and screenshots, in `folder`.

    People train on the footage that they scanned. What an incident shows is left out of it: a
    confirmed bug is not clean, and a dismissed look would be both trained and measured on.
    """
    seen, stills = DuplicateFilter(), []
    for record, frame in reviewed.values():
        if frame.name not in record.pruned:
            seen.add(read_picture(frame))
    for file in find_media([path]):
        scene, spans = scene_name(file), _spans(file, reviewed)
        for index, (time_s, pixels) in enumerate(_readable_shots(file)):
            if not any(start <= time_s <= end for start, end in spans) and seen.add(pixels):
                saved = write_picture(folder / f"{scene}-{index:03}.png", pixels)
                stills.append(Still(saved, scene, time_s))
    if len(stills) < MIN_STILLS:
        raise GlitchwatchError(
            f"{path} has {len(stills)} different frames, and fine-tuning needs {MIN_STILLS}. "
            "Give a few minutes of clean play, as videos or screenshots."
        )
    first, second = (round(len(stills) * end) for end in (_TRAINING_ENDS, _THRESHOLD_ENDS))
    return Footage(*map(_clean_stills, (stills[:first], stills[first:second], stills[second:])))


def _readable_shots(file: Path) -> Iterator[tuple[float, Pixels]]:
    """Told at once, since it may be why there are too few stills, and training takes long."""
    try:
        yield from shots(file, _EVERY_S, _PER_VIDEO)
    except GlitchwatchError as error:
        print(printable(f"glitchwatch: {error} Fine-tuning goes on."), file=sys.stderr)


def _spans(file: Path, reviewed: Incidents) -> list[tuple[float, float]]:
    return [
        (record.start_s - _EVERY_S, record.end_s + _EVERY_S)
        for record, _ in reviewed.values()
        if PureWindowsPath(record.source.name or "").name == file.name  # it knows both separators
    ]


def _clean_stills(stills: Sequence[Still]) -> list[CleanStill]:
    return clean_stills(Game("studio", "train", tuple(stills)))
