"""What the client and a worker say to each other. Both are of one version, so this may change.

Setup is answered by Ready or Refusal. Task is answered by Unreadable or by a Report, and Continue
by the next Report, until one has the result.
"""

from dataclasses import dataclass, field
from pathlib import Path

from glitchwatch.capture.files.stamp import Mark
from glitchwatch.issues.stored import IssueRecord
from glitchwatch.runs.events import Notice
from glitchwatch.runs.jobs import Extend, Publish
from glitchwatch.scanning.archive.bundle import ModelBundle
from glitchwatch.scanning.file import FileResult
from glitchwatch.system.cores import Share

# Reports wait in the journal under their classes' names. Raise this when one is moved or changed.
REPORT_FORMAT = 3


@dataclass(frozen=True, slots=True)
class Task:
    path: Path  # absolute
    number: int
    mark: Mark | None  # what a worker on another machine must find there


@dataclass(frozen=True, slots=True)
class Setup:
    version: str
    bundle: ModelBundle
    game: str | None
    build: str | None
    saving: bool
    fps: float | None = None  # of numbered frames
    decided: tuple[IssueRecord, ...] = ()  # when saving, the client silences instead
    samples: tuple[Task, ...] = ()  # a worker that sees none of these is of no use
    cores: Share = field(default_factory=Share)


@dataclass(frozen=True, slots=True)
class Continue:
    pass


@dataclass(frozen=True, slots=True)
class Ready:
    pass


@dataclass(frozen=True, slots=True)
class Refusal:
    text: str


@dataclass(frozen=True, slots=True)
class Unreadable:
    pass


@dataclass(frozen=True, slots=True)
class Problem:
    """Is shown once for each topic."""

    topic: str
    text: str


Item = Notice | Problem | Publish | Extend


@dataclass(frozen=True, slots=True)
class Report:
    items: tuple[Item, ...]
    share: float  # of the file that is done
    result: FileResult | None = None  # its incidents have the worker's ids for folders
    provider: str | None = None
    silenced: dict[str, int] = field(default_factory=dict)  # by the worker, for each issue
