"""What a pipeline hands to the examiner and to the ring, and what the examiner hands back."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import Frame
from glitchwatch.core.prediction import Prediction
from glitchwatch.detectors.baseline.match import Match
from glitchwatch.detectors.change.gate import GateScores
from glitchwatch.motion.view import Mask, View


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """A frame, or with none a heartbeat: frame `sequence` was still the latest at `time_ns`."""

    time_ns: int
    sequence: int
    frame: Frame | None = None
    priority: float = 0.0  # a full queue drops the lowest
    view: View | None = None
    is_followed: bool = False  # a later frame has come already
    is_extra: bool = False  # it is examined only because there is room
    black: bool = False  # the frame has nothing in it to judge
    wiping: bool = False  # to or from black
    still: bool = False  # the picture has not changed since the last examined frame
    playing: bool = False
    hint: GateScores | None = None  # if the gate picked the frame
    flickering: Mask | None = None
    is_late: bool = False  # others are waiting behind it, and may be dropped
    match: Match | None = None  # with a baseline: of a frame in the last half second


@dataclass(frozen=True, slots=True)
class Routing:
    examine: list[Step] = field(default_factory=list)
    record: list[Step] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # about the capture; at most one a stream
    failures: list[str] = field(default_factory=list)  # of the every-frame detectors


@dataclass(frozen=True, slots=True, eq=False)
class Examined:
    step: Step
    findings: Sequence[Finding] = ()
    prediction: Prediction | None = None
    is_complete: bool = False  # by the model and every detector, so no findings means clean
    failures: Sequence[str] = ()  # messages for the user
