"""The manifest: one line of JSON for each painted file."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from glitchwatch.core.box import Box
from glitchwatch.core.errors import GlitchwatchError

FORMAT = 1
NAME = "manifest.jsonl"


@dataclass(frozen=True, slots=True)
class Appearance:
    """A glitch in one frame."""

    frame: int
    time_s: float
    box: Box
    mask: str | None


@dataclass(frozen=True, slots=True)
class Label:
    kind: str
    seed: int
    severity: float
    start_s: float
    end_s: float
    box: Box
    frames: tuple[Appearance, ...]
    area: float  # the share of the picture that is noticeably wrong, in its worst frame
    form: str | None = None  # only a temporal glitch has one

    @classmethod
    def of(
        cls, kind: str, seed: int, severity: float, frames: list[Appearance], area: float
    ) -> "Label":
        lefts, tops, rights, bottoms = zip(*(frame.box for frame in frames), strict=True)
        box = Box(min(lefts), min(tops), max(rights), max(bottoms))
        start_s, end_s = frames[0].time_s, frames[-1].time_s
        return cls(kind, seed, severity, start_s, end_s, box, tuple(frames), round(area, 4))


@dataclass(frozen=True, slots=True)
class Entry:
    source: str
    path: str
    width: int
    height: int
    frame_count: int
    preset: str
    seed: int
    glitches: tuple[Label, ...]
    warnings: tuple[str, ...]
    error: str | None = None  # why a video stopped early or lost frames

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)})


def check_can_add_to(path: Path) -> None:
    if not path.exists():
        return
    with path.open("rb") as file:
        for line in filter(bytes.strip, file):
            try:
                newer = json.loads(line)["format"] > FORMAT
                whole = line.endswith(b"\n")
            except (ValueError, LookupError, TypeError, RecursionError):
                newer = whole = False
            if newer:
                raise GlitchwatchError(
                    f"{path} was written by a newer glitchwatch. Upgrade, or choose another --out."
                )
            if not whole:
                raise GlitchwatchError(
                    f"{path} is damaged, or is not glitchify's. Choose another --out."
                )
