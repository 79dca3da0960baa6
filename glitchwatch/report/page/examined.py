"""How much of a run was examined, and whether that is enough to trust its silence."""

from dataclasses import dataclass
from typing import Self

from glitchwatch.report.page.contents import RunSeen
from glitchwatch.report.wording import count
from glitchwatch.store.record import RunRecord

ENOUGH = 0.9  # of a run's time
_STARTING_S = 15  # a game's launch, which is not held against a short run
_BY_THE_CLOCK = "soak", "watch", "daemon"  # time with no stream at all was missed too


@dataclass(frozen=True, slots=True)
class Examined:
    examined_s: float = 0.0
    expected_s: float = 0.0
    frames: int = 0
    doubts: tuple[str, ...] = ()  # each goes on from the run's name

    @classmethod
    def of(cls, run: RunSeen) -> Self:
        if not (record := run.record):
            return cls(doubts=("is still going or was cut off, so what it examined is unknown",))
        examined_s = sum(stream.examined_s for stream in record.streams)
        expected_s = sum(stream.duration_s for stream in record.streams)
        if record.command in _BY_THE_CLOCK:
            expected_s = max(expected_s, (run.end - run.start).total_seconds())
        frames = sum(stream.frames_examined for stream in record.streams)
        doubts = [*_shortfall(record, examined_s, expected_s, frames), *_losses(record)]
        return cls(examined_s, expected_s, frames, tuple(doubts))

    @property
    def amount(self) -> str:
        if self.examined_s:
            return length(self.examined_s)
        return count(self.frames, "picture") if self.frames else "Nothing"

    @property
    def share(self) -> str:
        """Rounded down, so that 100% means all."""
        if not self.expected_s:
            return ""
        percent = int(100 * self.examined_s / self.expected_s + 1e-9)
        return f"{percent}% of {length(self.expected_s)}"


def length(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.2g} s"
    minutes, second = divmod(round(seconds), 60)
    if minutes < 10:
        return f"{minutes} min" + (f" {second} s" if second else "")
    hours, minutes = divmod(round(seconds / 60), 60)
    return " ".join(f"{n:,} {unit}" for n, unit in ((hours, "h"), (minutes, "min")) if n)


def _shortfall(run: RunRecord, examined_s: float, expected_s: float, frames: int) -> list[str]:
    if not frames:
        arrived = any(stream.frames for stream in run.streams)
        return ["examined nothing" + ("" if arrived else ": no frame arrived")]
    excused_s = min(_STARTING_S, expected_s / 2) if run.command in _BY_THE_CLOCK else 0
    if examined_s < ENOUGH * (expected_s - excused_s):
        return [f"examined only {length(examined_s)} of {length(expected_s)}"]
    return []


def _losses(run: RunRecord) -> list[str]:
    losses = []
    if failed := sum(stream.frames_failed for stream in run.streams):
        losses.append(f"had its detector fail on {count(failed, 'frame')}")
    if run.incidents_unsaved:
        losses.append(f"could not save {count(run.incidents_unsaved, 'incident')}")
    return losses
