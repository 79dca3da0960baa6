"""Divides a game into footage to calibrate on and other footage to test that calibration on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from glitchwatch.corpus.manifest import Fault, Game, Still

_PARTS = 3
_APART_S = 3.0


class Form(StrEnum):
    NEW_SCENES = "new_scenes"  # tested on a scene that calibration never saw
    SAME_SCENES = "same_scenes"  # tested on another part of the scenes that it saw


@dataclass(frozen=True, slots=True)
class Trial:
    form: Form
    calibration: Sequence[Still]
    stills: Sequence[Still]
    faults: Sequence[Fault]  # their twins are tested with them, and never calibrated on


def trials(game: Game) -> Iterator[Trial]:
    """Within each form, every still and fault is tested once."""
    scenes: dict[str, list[Still]] = {}
    for still in game.stills:
        scenes.setdefault(still.scene, []).append(still)
    faults = (*game.faults, *game.held_out)
    for name, stills in scenes.items() if len(scenes) > 1 else ():
        others = [still for still in game.stills if still.scene != name]
        own = [fault for fault in faults if fault.path.name.startswith(f"{name}-")]
        yield Trial(Form.NEW_SCENES, others, stills, own)
    for part in range(_PARTS):
        tested = [still for stills in scenes.values() for still in _part(stills, part)]
        apart = [still for still in game.stills if not _is_near(still, tested)]
        # A scene's faults are recorded after its last still, so they go with its last part.
        yield Trial(Form.SAME_SCENES, apart, tested, faults if part == _PARTS - 1 else ())


def _part(stills: Sequence[Still], part: int) -> Sequence[Still]:
    return stills[len(stills) * part // _PARTS : len(stills) * (part + 1) // _PARTS]


def _is_near(still: Still, others: Sequence[Still]) -> bool:
    return any(o.scene == still.scene and abs(o.time_s - still.time_s) < _APART_S for o in others)
