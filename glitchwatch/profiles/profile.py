"""What people, and `calibrate`, have said about one game. docs/profiles.md describes the file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from glitchwatch.core.box import Box

NORMAL_SENSITIVITY = 0.5
LOADING_LIMIT_S = 120.0

_LOGITS_PER_SENSITIVITY = 6.0


@dataclass(frozen=True, slots=True)
class Region:
    box: Box
    name: str = ""


@dataclass(frozen=True, slots=True)
class ClipLengths:
    before_s: float = 5.0
    after_s: float = 3.0


@dataclass(frozen=True, slots=True)
class AttachRules:
    """Which files a live incident gets. Paths are as the profile spells them."""

    files: tuple[str, ...] = ()  # of a pattern, the newest match
    folders: tuple[str, ...] = ()  # in which the game may name files
    max_bytes: int = 20_000_000  # of all of one incident's


@dataclass(frozen=True, slots=True)
class Calibration:
    """What one model found in the game's clean play."""

    model: str  # its name and version, for messages
    sha256: str
    memory: str  # the name of a file beside the profile
    frames: int
    thresholds: Mapping[str, float]  # of specialists' scores. Only earlier releases fitted any
    has_anomaly_memory: bool = False  # from an earlier release; it is never used or written


@dataclass(frozen=True, slots=True)
class Profile:
    """The default one changes nothing."""

    ignored: tuple[Region, ...] = ()
    sensitivity: float = NORMAL_SENSITIVITY  # from 0 to 1
    kinds_off: frozenset[str] = frozenset()
    sensitivity_by_kind: Mapping[str, float] = field(default_factory=dict)
    clips: ClipLengths = ClipLengths()
    calibrations: tuple[Calibration, ...] = ()  # oldest first, and one for each model
    loading_limit_s: float = LOADING_LIMIT_S
    attach: AttachRules = AttachRules()

    @property
    def ignored_boxes(self) -> tuple[Box, ...]:
        return tuple(region.box for region in self.ignored)

    def sensitivity_of(self, kind: str) -> float:
        return self.sensitivity_by_kind.get(kind, self.sensitivity)

    def threshold_offset(self, kind: str) -> float:
        """By how many logits its sensitivity lowers a threshold."""
        return (self.sensitivity_of(kind) - NORMAL_SENSITIVITY) * _LOGITS_PER_SENSITIVITY
