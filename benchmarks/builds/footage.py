"""The recorded builds of each game, as `GAME/builds.json` lists them."""

from pathlib import Path
from typing import Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict

from benchmarks.builds.masks import Masks, read_masks

INDEX = "builds.json"

Split: TypeAlias = Literal["choose", "report"]
ChangeType: TypeAlias = Literal["swapped", "recoloured", "removed", "dropped", "lighting"]


class Run(BaseModel):
    model_config = ConfigDict(frozen=True)
    name: str
    video: Path
    fps: int
    size: tuple[int, int]  # width, height
    start_s: float  # how far into the tour the video starts
    duration_s: float

    def inside(self, folder: Path) -> Self:
        return self.model_copy(update={"video": folder / self.video})


class ChangedRun(Run):
    type: ChangeType
    description: str
    masks: Path
    peak_area: float  # a share of the picture
    visible_s: float  # for how long the change covers `masks.MIN_AREA` or more

    def inside(self, folder: Path) -> Self:
        return super().inside(folder).model_copy(update={"masks": folder / self.masks})

    def read_masks(self) -> Masks:
        return read_masks(self.masks)


class Builds(BaseModel):
    model_config = ConfigDict(frozen=True)
    game: str
    split: Split
    good: tuple[Run, ...]
    changed: tuple[ChangedRun, ...]


def read_game(folder: Path) -> Builds:
    builds = Builds.model_validate_json((folder / INDEX).read_bytes())
    good = tuple(run.inside(folder) for run in builds.good)
    changed = tuple(run.inside(folder) for run in builds.changed)
    return builds.model_copy(update={"good": good, "changed": changed})


def read_builds(folder: Path, split: Split | None = None) -> list[Builds]:
    """Every game whose recording is complete, by name."""
    games = (read_game(index.parent) for index in sorted(folder.glob(f"*/{INDEX}")))
    return [builds for builds in games if split in (None, builds.split)]
