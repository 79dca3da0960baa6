"""How much of a run was examined, and whether that is enough to trust its silence."""

from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel, ValidationError

from glitchwatch.report.page.contents import RunEntry
from glitchwatch.report.wording import count, percent
from glitchwatch.store.record import RunRecord
from glitchwatch.store.shortfalls import STARTING_S, scan_shortfalls

_ENOUGH = 0.75  # of a run's time, which is also what a soak asks for by default
_ENOUGH_OF_A_SOAK = 0.5  # of its time with the restarts, whatever its --min-examined
_LIVE_COMMANDS = "soak", "watch", "daemon"  # time with no stream at all was missed too
_UNFINISHED = "It is still going or was cut off, so how much it examined is unknown."


class _Soak(BaseModel):
    """A soak's own account. It knows when the game ran, and when the screen was locked."""

    ran_s: float
    examined_s: float
    shortfalls: list[str]


@dataclass(frozen=True, slots=True)
class Examined:
    examined_s: float = 0.0
    expected_s: float = 0.0
    frames: int = 0
    doubts: tuple[str, ...] = ()  # sentences

    @classmethod
    def of(cls, run: RunEntry) -> Self:
        if not (record := run.record):
            return cls(doubts=(_UNFINISHED,))
        frames = sum(stream.frames_examined for stream in record.streams)
        wall_s = (run.end - run.start).total_seconds() if record.command in _LIVE_COMMANDS else 0
        if soak := _soak(record):
            little = _too_little(soak.examined_s, wall_s, _ENOUGH_OF_A_SOAK, STARTING_S)
            frames = frames if soak.examined_s else 0
            return cls(soak.examined_s, soak.ran_s, frames, tuple(soak.shortfalls or little))
        examined_s = sum(stream.examined_s for stream in record.streams)
        expected_s = max(wall_s, sum(stream.duration_s for stream in record.streams))
        little = _too_little(examined_s, expected_s, _ENOUGH, STARTING_S if wall_s else 0)
        doubts = little if frames else [_nothing(record)]
        doubts += [*record.shortfalls, *scan_shortfalls(record)]
        return cls(examined_s, expected_s, frames, tuple(dict.fromkeys(doubts)))

    @property
    def amount(self) -> str:
        if self.examined_s:
            return length(self.examined_s)
        return count(self.frames, "picture") if self.frames else "Nothing"

    @property
    def share(self) -> str:
        if not self.expected_s:
            return ""
        return f"{percent(self.examined_s / self.expected_s)} of {length(self.expected_s)}"


def length(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.2g} s"
    minutes, second = divmod(round(seconds), 60)
    if minutes < 10:
        return f"{minutes} min" + (f" {second} s" if second else "")
    hours, minutes = divmod(round(seconds / 60), 60)
    return " ".join(f"{n:,} {unit}" for n, unit in ((hours, "h"), (minutes, "min")) if n)


def _soak(run: RunRecord) -> _Soak | None:
    try:
        return _Soak.model_validate(getattr(run, "soak", None), from_attributes=True)
    except ValidationError:
        return None


def _too_little(examined_s: float, expected_s: float, enough: float, startup_s: float) -> list[str]:
    if examined_s >= enough * (expected_s - min(startup_s, expected_s / 2)):
        return []
    return [f"Only {length(examined_s)} of {length(expected_s)} was examined."]


def _nothing(run: RunRecord) -> str:
    arrived = any(stream.frames for stream in run.streams)
    return "Nothing was examined" + ("." if arrived else ": no frame arrived.")
