"""timeline.json: what else happened during an incident's clip. docs/formats.md describes it.

Every time in it is in seconds from the incident's start.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.store.record import FORMAT, IncidentRecord, Stored, read_stored

TIMELINE, PLOT = "timeline.json", "frame-times.png"

_MAX_BYTES = 16 << 20
_FRAME_BYTES, _ENTRY_BYTES = 100, 1000


class LogLine(Stored):
    at_s: float
    source: str  # a log file's name, or empty for what the game printed
    text: str


class Event(Stored):
    """A marker with its data, or a key of the context with its new value."""

    at_s: float
    name: str
    value: Any


class Input(Stored):
    """A key or a button that was held, a stick that was pushed, or a movement of the mouse."""

    at_s: float
    until_s: float
    device: str  # keys, mouse or pad
    name: str


class Timeline(Stored):
    format: int = FORMAT
    from_s: float
    to_s: float
    frames: list[tuple[float, float]] = Field(default_factory=list)  # at_s, and milliseconds
    log: list[LogLine] = Field(default_factory=list)
    log_left_out: int = 0
    context: list[Event] = Field(default_factory=list)  # at `from_s`, how it stood then
    markers: list[Event] = Field(default_factory=list)
    inputs: list[Input] = Field(default_factory=list)

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.to_s < self.from_s:
            raise ValueError("it ends before it begins")
        return self

    def size_bytes(self) -> int:
        """Roughly, in memory."""
        entries = len(self.log) + len(self.context) + len(self.markers) + len(self.inputs)
        return len(self.frames) * _FRAME_BYTES + entries * _ENTRY_BYTES


def read_timeline(folder: Path, record: IncidentRecord) -> Timeline | None:
    """None if the incident has none. A link is not followed: folders come from anywhere."""
    path = folder / TIMELINE
    try:
        if TIMELINE in record.pruned or path.is_symlink() or not path.is_file():
            return None
        is_too_large = path.stat().st_size > _MAX_BYTES
    except OSError:
        return None
    if is_too_large:
        raise GlitchwatchError(f"{path} is too large for a time line. Restore it, or delete it.")
    return read_stored(Timeline, path, "time line. Restore it, or delete it")


def timeline_if_readable(folder: Path, record: IncidentRecord) -> Timeline | None:
    """For what is worth having without it."""
    with suppress(GlitchwatchError):
        return read_timeline(folder, record)
    return None
