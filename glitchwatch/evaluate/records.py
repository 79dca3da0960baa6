"""What is known of each evaluated frame. The field names are those of evaluation.json."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from glitchwatch.core.box import Box

LARGE_FAULT_AREA = 0.05  # below this share of the picture, a fault is often a few stray pixels


class FrameSet(StrEnum):
    CLEAN = "clean"
    PAINTED = "painted"
    FAULT = "fault"
    FAULT_TWIN = "fault_twin"
    CLEAN_FOLDER = "clean_folder"
    GLITCHED_FOLDER = "glitched_folder"


@dataclass(frozen=True, slots=True)
class Truth:
    """What a frame is, and where it came from."""

    set: FrameSet
    game: str
    path: str  # within the corpus or the folder
    split: str | None = None
    folder: str | None = None
    kind: str | None = None
    fault: str | None = None
    area: float | None = None  # the mask's share of the picture
    seed: int | None = None

    @property
    def glitched(self) -> bool:
        return self.set in (FrameSet.PAINTED, FrameSet.FAULT, FrameSet.GLITCHED_FOLDER)

    @property
    def small_fault(self) -> bool:
        return self.set is FrameSet.FAULT and (self.area or 0) < LARGE_FAULT_AREA


@dataclass(frozen=True, slots=True)
class Verdict:
    """One model's finding, without its heat map."""

    glitch: bool
    score: float
    kind: str
    box: Box
    box_on_mask: bool | None  # None where there is no mask
    specialists: Mapping[str, float]
    cpu_ms: float


@dataclass(frozen=True, slots=True)
class Record:
    truth: Truth
    size: tuple[int, int]  # width and height, as the models saw it
    mask_box: Box | None
    verdicts: Mapping[str, Verdict]  # by the model's label

    def is_mistake_of(self, label: str) -> bool:
        return self.verdicts[label].glitch != self.truth.glitched and not self.truth.small_fault
