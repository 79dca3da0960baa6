"""A segment is one unbroken piece of footage, with its labels and what was detected in it.

The stored files call a segment a "stretch" and its detections "alarms". A "judge" is one thing
under test: the model with or without a profile, or one of FFmpeg's filters.
"""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, NonNegativeFloat

from glitchwatch.corpus.files import check_format, reading
from glitchwatch.corpus.labels import Glitch

FORMAT = 1
PLAIN, PROFILED = "no_profile", "profile"  # our two judges


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Detection(_Stored):
    """An incident, ours or FFmpeg's."""

    kind: str
    start_s: float
    end_s: float
    shown_s: float | None = None  # how far the source had come when it was first reported
    score: float | None = None
    box: tuple[float, float, float, float] | None = None
    picture: str | None = None
    before: str | None = None


class Provenance(_Stored):
    """Which model, code and profile gave the detections."""

    model: str
    model_sha256: str
    code_sha256: str
    profile_sha256: str | None = None


class Segment(_Stored):
    format: int = FORMAT
    name: str
    game: str
    source: str  # a file, or a scene
    labelled: bool  # even if no glitch came to be staged in it
    setting: Provenance
    size: tuple[int, int]
    frames: int
    duration_s: NonNegativeFloat
    moving_s: NonNegativeFloat
    loading_s: NonNegativeFloat = 0.0
    cpu_s: NonNegativeFloat = 0.0
    pauses_s: tuple[tuple[float, float], ...] = ()
    glitches: tuple[Glitch, ...] = ()
    alarms: dict[str, tuple[Detection, ...]]  # by judge


def read_segment(path: Path) -> Segment:
    with reading(path, f"{path} is damaged. Remove its folder, and that play will be replaced."):
        stored = json.loads(path.read_bytes())
        check_format(path, stored["format"], FORMAT)
        return Segment.model_validate(stored)
