"""A take is one launch of one scene, kept as video, with a .json beside it that describes it."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from glitchwatch.corpus.files import check_format, reading
from glitchwatch.corpus.manifest import Split

FORMAT = 1
FPS = 30


class StoredTwin(BaseModel):
    """Its pictures are in the take's folder: STEM-0.jpg, STEM-0-mask.png, STEM-1.jpg and so on."""

    model_config = ConfigDict(frozen=True)
    stem: str
    name: str  # of the fault
    frame: int  # of the video, which its first picture is a twin of
    frames: int
    area: float  # in the first


class Take(BaseModel):
    model_config = ConfigDict(frozen=True)
    format: int = FORMAT
    game: str
    split: Split | None
    scene: str
    duration_s: float
    loading_s: float
    pauses_s: tuple[tuple[float, float], ...]
    staged: bool
    labels: tuple[dict[str, Any], ...] = ()  # the glitches in the video
    twins: tuple[StoredTwin, ...] = ()

    @property
    def is_for_training(self) -> bool:
        return self.split in ("train", None) and not self.staged


def find_takes(folder: Path) -> dict[Path, Take]:
    """By their videos' paths."""
    videos = sorted(folder.rglob("*.mp4"))
    return {path: read_take(path) for path in videos if path.with_suffix(".json").is_file()}


def read_take(video: Path) -> Take:
    path = video.with_suffix(".json")
    damaged = f"{path} is damaged, or is not from `glitchwatch corpus film`. Move it elsewhere."
    with reading(path, damaged):
        stored = json.loads(path.read_bytes())
        check_format(path, stored["format"], FORMAT)
        return Take.model_validate(stored)
