"""The stored formats: incident.json and a run's summary. docs/formats.md describes them."""

import json
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import (
    AwareDatetime,
    BaseModel,
    ConfigDict,
    SerializerFunctionWrapHandler,
    ValidationError,
    field_serializer,
    model_serializer,
)

from glitchwatch import __version__
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import NS_PER_S
from glitchwatch.pipeline.coverage import Coverage

FORMAT = 1
FILES_ZIP = "files.zip"


def seconds(time_ns: int) -> float:
    return round(time_ns / NS_PER_S, 3)


class Stored(BaseModel):
    # A field from a later release survives being read and written by this one.
    model_config = ConfigDict(frozen=True, extra="allow")

    @field_serializer("wall_time", "started", "ended", "time", check_fields=False)
    def _iso_8601(self, time: AwareDatetime) -> str:
        return time.isoformat(timespec="milliseconds")

    def to_json(self, indent: int | None = None) -> str:
        # ASCII, so that it reads the same under any code page, and any file name fits in it.
        return json.dumps(self.model_dump(), indent=indent, allow_nan=False)


_S = TypeVar("_S", bound=Stored)


def read_stored(cls: type[_S], path: Path, name_and_remedy: str, newest: int = FORMAT) -> _S:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > newest:
            raise GlitchwatchError(
                f"{path} is in format {fields['format']}, and this glitchwatch reads up to "
                f"{newest}. Upgrade glitchwatch."
            )
        record = cls.model_validate(fields)
        record.to_json()  # Python reads NaN, which is not JSON
    except OSError as error:
        raise GlitchwatchError(f"{path} cannot be read: {error.strerror}.") from error
    except (KeyError, TypeError, ValueError, ValidationError, RecursionError) as error:
        raise GlitchwatchError(f"{path} is not a valid {name_and_remedy}.") from error
    return record


class Source(Stored):
    """Where a stream's frames came from."""

    type: str  # engine, screen, video or screenshot
    name: str  # a window's title, a file's path, or what the sender called itself
    stream: int  # its number within the run
    stamp: str | None = None  # of a file, which tells it from another that had its path

    @model_serializer(mode="wrap")
    def _stamp_only_of_a_file(self, fields_of: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in fields_of(self).items() if name != "stamp" or value}


class System(Stored):
    os: str | None = None
    gpu: str | None = None
    driver: str | None = None


class ModelUsed(Stored):
    name: str
    version: str
    sha256: str


class ProfileUsed(Stored):
    name: str
    path: str
    sha256: str
    calibration: str  # how much of it suited the model: full or none. Older ones may say memory
    intended_sha256: str | None = None  # of its examples, which can change while its text does not


class MarkerRecord(Stored):
    name: str
    time_s: float
    data: dict[str, Any]


class NoteRecord(Stored):
    """What a tester added afterwards."""

    text: str
    time: AwareDatetime


class AttachedFile(Stored):
    """A file that the game or the profile named."""

    name: str  # in files.zip
    size_bytes: int | None = None
    problem: str | None = None  # why it was not copied

    @property
    def fate(self) -> str:
        return f"not copied: {self.problem}" if self.problem else f"{self.size_bytes or 0:,} bytes"


class CrashRecord(Stored):
    cause: str  # exit, signal or hang
    exit_status: int | None = None
    signal: str | None = None  # its name, such as SIGSEGV
    log: str = ""  # the end of what the game printed


class Signature(Stored):
    """What an incident is grouped by. Only `version` is public."""

    version: int
    kind: str = ""
    severity: str | None = None
    level: str | None = None
    key: str = ""  # must be equal
    look: Any = ""  # must be near. Bytes in base 64
    features: Any = ""  # the same, of a glitch in version 2
    caption: str = ""  # of a freeze
    length_s: float | None = None


class IncidentRecord(Stored):
    format: int = FORMAT
    id: str
    kind: str
    kinds: list[str] = []  # all that fired on it
    title: str | None = None  # of a report: the game's own words
    score: float
    severity: str | None = None  # low, medium, high or critical
    start_s: float
    end_s: float
    ongoing: bool
    box: tuple[float, float, float, float]
    wall_time: AwareDatetime
    first_frame: int
    worst_frame: int
    last_frame: int
    width: int
    height: int
    clip_offset_s: float | None
    clip_worst_offset_s: float | None
    clip_duration_s: float | None
    specialists: dict[str, float]
    game: str | None
    build: str | None
    context: dict[str, Any]
    markers: list[MarkerRecord]
    notes: list[NoteRecord] = []
    files: list[AttachedFile] = []
    source: Source
    system: System
    model: ModelUsed
    provider: str
    profile: ProfileUsed | None = None
    run: str
    issue: str | None = None
    crash: CrashRecord | None = None
    signature: Signature | None = None
    pruned: list[str] = []  # the files that the quota removed
    glitchwatch: str = __version__

    def without_clip(self) -> Self:
        names = "clip_offset_s", "clip_worst_offset_s", "clip_duration_s"
        return self.model_copy(update=dict.fromkeys(names))

    @classmethod
    def read(cls, path: Path) -> Self:
        return read_stored(cls, path, "incident. Restore it, or delete its folder")


class SetAside(Stored):
    """What a soak saw, and took for part of the game's start or end."""

    kind: str
    start_s: float
    end_s: float


class StreamRecord(Stored):
    source: Source
    game: str | None
    build: str | None
    duration_s: float
    examined_s: float
    frames: int
    frames_examined: int
    frames_dropped: int
    frames_skipped: int
    frames_failed: int
    frames_unrecorded: int
    played_s: float | None = None  # None in older records
    shed_s: float = 0.0
    levels: dict[str, float] = {}  # the seconds of play in each
    error: str | None = None  # why a scanned file cannot be called clean
    set_aside: list[SetAside] = []
    baseline_coverage: float | None = None  # the examined share whose view the baseline has

    @property
    def play_s(self) -> float:
        return self.examined_s if self.played_s is None else self.played_s

    @classmethod
    def of(cls, source: Source, game: str | None, build: str | None, seen: Coverage) -> Self:
        return cls(
            source=source,
            game=game,
            build=build,
            duration_s=seconds(seen.duration_ns),
            examined_s=seconds(max(0, min(seen.examined_ns, seen.duration_ns))),
            frames=seen.frames,
            frames_examined=seen.examined,
            frames_dropped=seen.dropped,
            frames_skipped=seen.skipped,
            frames_failed=seen.failed,
            frames_unrecorded=seen.unrecorded,
            shed_s=seconds(seen.shed_ns),
            played_s=seconds(max(0, min(seen.played_ns, seen.examined_ns, seen.duration_ns))),
            levels={name: seconds(max(0, ns)) for name, ns in seen.levels_ns.copy().items()},
            baseline_coverage=None if seen.in_baseline is None else round(seen.in_baseline, 3),
        )


class RunRecord(Stored):
    format: int = FORMAT
    id: str
    command: str
    started: AwareDatetime
    ended: AwareDatetime
    streams: list[StreamRecord]
    incidents: int
    incidents_unsaved: int
    incidents_silenced: int = 0  # which `incidents` leaves out
    silenced: dict[str, int] = {}  # the same, by dismissed issue
    seen_before: list[str] = []  # the incidents that an earlier scan of the same file had saved
    shortfalls: list[str] = []  # why it cannot be called clean
    messages_refused: int
    model: ModelUsed
    provider: str
    profile: ProfileUsed | None = None
    glitchwatch: str = __version__

    @classmethod
    def read(cls, path: Path) -> Self:
        return read_stored(cls, path, "run. Restore it, or delete it")
