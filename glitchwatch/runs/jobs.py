"""What a stream asks to have written to the disk."""

from dataclasses import dataclass

from glitchwatch.clips.clip import Clip
from glitchwatch.core.incident import Incident
from glitchwatch.runs.attachments import Wanted
from glitchwatch.store.folders import Pending
from glitchwatch.store.record import IncidentRecord
from glitchwatch.store.timeline import Timeline


@dataclass(frozen=True, slots=True)
class Publish:
    record: IncidentRecord  # with as much of `system` as the sender gave
    incident: Incident | None  # None for a crash with no picture
    clip: Clip | None
    timeline: Timeline | None = None  # with its credentials still in it


@dataclass(frozen=True, slots=True)
class Extend:
    id: str
    end_s: float
    last_frame: int
    ongoing: bool


@dataclass(frozen=True, slots=True)
class Draft:
    """A pending incident of a live stream, whose frames exist nowhere else."""

    pending: Pending
    record: IncidentRecord
    incident: Incident


@dataclass(frozen=True, slots=True)
class Attach:
    """Comes well before its Publish, by when the game may have overwritten the files."""

    id: str
    wanted: Wanted


Job = Pending | Draft | Attach | Publish | Extend
