"""What every detector is given, and gives back. docs/extend.md describes the public part."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar

from glitchwatch.core.box import WHOLE_PICTURE, Box
from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame, Moment
from glitchwatch.core.prediction import Prediction
from glitchwatch.core.state import State
from glitchwatch.detectors.baseline.match import Match
from glitchwatch.detectors.change.gate import GateScores
from glitchwatch.motion.change import Change, Stillness
from glitchwatch.motion.view import Mask
from glitchwatch.profiles.profile import Profile


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    """The frame that is on show at one time. While no other comes, it is sampled again."""

    frame: Frame
    time_ns: int
    is_new: bool = True
    state: State = State.PLAYING

    # The rest is measured once for all the built-in detectors, and is no part of the interface.
    hint: GateScores | None = None
    # For those that see every frame:
    epoch: int = 0  # rises after an outage, and with a new size or state
    change: Change | None = None
    stillness: Stillness | None = None
    # For those that come after the still model:
    prediction: Prediction | None = None  # None if the model failed
    second_stage: Callable[[], Prediction] | None = None  # better, and slow
    is_blank: bool = False  # black, or wiping to black
    is_still: bool = False  # the picture has not changed since the last sample
    flickering: Mask | None = None
    is_extra: bool = False  # it lies between the usual samples
    is_late: bool = False  # the examiner is behind a live stream, so work should be spared
    match: Match | None = None  # with a baseline: of a frame in the last half second

    @property
    def time_s(self) -> float:
        return self.time_ns / NS_PER_S

    @property
    def moment(self) -> Moment:
        return Moment(self.time_ns, self.frame.sequence)

    def finding(self, kind: str, box: Box = WHOLE_PICTURE, score: float = 1.0) -> Finding:
        """Says that this sample shows a glitch."""
        return Finding(kind, score, self.moment, self.moment, self.frame, box=box)


class Detector(ABC):
    """Turns one stream's samples into findings. One thread at a time calls it."""

    kinds: ClassVar[tuple[str, ...]]  # all that it can report

    def __init__(self, profile: Profile) -> None:
        self.profile = profile

    @abstractmethod
    def feed(self, sample: Sample) -> Iterable[Finding]:
        """Take the next sample. If it cannot be judged, raise: no findings means clean."""

    def finish(self) -> Iterable[Finding]:
        """The stream has ended."""
        return ()

    def may_report(self, frame: Frame) -> bool:
        """Whether the frame just fed may become a finding's worst, so that clips must have it."""
        return False
