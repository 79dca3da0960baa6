"""The --out folder. Whatever has its final name in it is complete."""

import json
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from glitchwatch.clips import clip
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.incident import Incident
from glitchwatch.store import DEFAULT_QUOTA_BYTES, bug_report, frame_plot, pictures
from glitchwatch.store.author import has_gone, this_author
from glitchwatch.store.index import Index, Listing, Saved
from glitchwatch.store.record import FORMAT, IncidentRecord, RunRecord
from glitchwatch.store.timeline import PLOT, TIMELINE, Timeline, timeline_if_readable
from glitchwatch.system.atomic import rename, write_atomically, write_atomically_with

_PENDING_S = 120  # one that is older was left by a killed process, perhaps on another machine
_ABANDONED_S = 3600
_LOCK_WAIT_S = 30


@dataclass(frozen=True, slots=True)
class Pending:
    """An incident whose clip is still being recorded."""

    id: str
    kind: str
    game: str | None
    build: str | None
    wall_time: datetime


@dataclass(frozen=True, slots=True)
class RunListing:
    runs: list[RunRecord]  # oldest first
    problems: list[str]  # one for each file that could not be read
    unfinished: list[RunRecord]  # going on or killed, as they were at their start


def new_id(wall_time: datetime) -> str:
    return f"{wall_time:%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"


class Store:
    """Several processes may share one folder."""

    def __init__(self, out: Path, quota_bytes: int = DEFAULT_QUOTA_BYTES) -> None:
        self.out, self.quota_bytes = out, quota_bytes
        self._lock = FileLock(out / ".lock", timeout=_LOCK_WAIT_S)
        self._incidents = out / "incidents"
        self._unfinished = out / ".unfinished"
        self._index = Index(out, self._incidents)

    def prepare(self) -> None:
        """Fail now, not at the first incident."""
        try:
            for folder in (self._incidents, self._unfinished):
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise GlitchwatchError(
                f"Incidents cannot be saved in {self.out}: {error.strerror}. "
                "Give --out a folder that you can write to."
            ) from error
        self._recover()
        for leftover in self._unfinished.iterdir():
            if _age_s(leftover) > _ABANDONED_S and not _abandoned_record(leftover):
                shutil.rmtree(leftover, ignore_errors=True)

    def announce(
        self, pending: Pending, so_far: tuple[IncidentRecord, Incident] | None = None
    ) -> None:
        """What is known `so_far` becomes an incident with no clip, should this process die."""
        fields = {"format": FORMAT, **asdict(pending), "author": this_author()}
        if so_far:
            fields["record"] = so_far[0].without_clip().model_dump()
            _write_pictures(self._unfinished / pending.id, so_far[1])
        text = json.dumps(fields, default=datetime.isoformat)
        write_atomically(self._unfinished / pending.id / "pending.json", text.encode())

    def pending(self) -> Iterator[Pending]:
        for draft in sorted(self._unfinished.glob("*/")):
            # The record takes the announcement's place just before the folder is renamed.
            if found := _pending(draft / "pending.json") or _pending(draft / "incident.json"):
                yield found

    def draft_folder(self, id_: str) -> Path:
        return self._unfinished / id_

    def withdraw(self, id_: str) -> None:
        """A pending incident is not to be saved."""
        shutil.rmtree(self._unfinished / id_, ignore_errors=True)

    def publish(
        self, record: IncidentRecord, incident: Incident | None, video: clip.Clip | None
    ) -> Saved:
        self.draft(record, incident, video)
        return self.release(record)

    def draft(
        self, record: IncidentRecord, incident: Incident | None, video: clip.Clip | None
    ) -> None:
        """The slow half of publishing. With no incident there are no pictures."""
        with self._drafting(record.id) as draft:
            if incident:
                _write_pictures(draft, incident)
            if video:
                write_atomically_with(draft / "clip.mp4", lambda path: clip.write(video, path))

    def draft_timeline(self, record: IncidentRecord, timeline: Timeline) -> None:
        with self._drafting(record.id) as draft:
            write_atomically(draft / TIMELINE, f"{timeline.to_json()}\n".encode())
            if timeline.frames:
                write_atomically(draft / PLOT, frame_plot.plot(timeline, record))

    def release(self, record: IncidentRecord) -> Saved:
        with self._drafting(record.id) as draft:
            return self._move_in(draft, record)

    def _move_in(self, draft: Path, record: IncidentRecord) -> Saved:
        _write_record(draft, record)
        self._incidents.mkdir(exist_ok=True)
        (draft / "pending.json").unlink(missing_ok=True)
        rename(draft, folder := self._incidents / draft.name)
        saved = Saved(record, folder)
        self._index.add(saved)
        return saved

    def _recover(self) -> None:
        for draft in filter(_abandoned_record, self._unfinished.glob("*/")):
            with suppress(OSError, GlitchwatchError), self.locked():
                if record := _abandoned_record(draft):  # unless another process was quicker
                    for partial in draft.glob(".*"):
                        partial.unlink()
                    self._move_in(draft, record)

    @contextmanager
    def _drafting(self, id_: str) -> Iterator[Path]:
        try:
            yield self.draft_folder(id_)
        except clip.ClipError:  # the incident is still saved, with the files copied for it
            raise
        except BaseException:
            self.withdraw(id_)
            raise

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps out other threads and processes. The thread that holds it may take it again."""
        try:
            self._lock.acquire()
        except Timeout as error:
            raise GlitchwatchError(
                f"Another glitchwatch has held {self.out} for {_LOCK_WAIT_S} s. Try again."
            ) from error
        try:
            yield
        finally:
            self._lock.release()

    def update_end(self, id_: str, end_s: float, last_frame: int, ongoing: bool) -> Saved | None:
        """None if someone has removed the incident meanwhile."""
        changes = {"end_s": end_s, "last_frame": last_frame, "ongoing": ongoing}
        return self.edit(id_, lambda _: changes)

    def edit(
        self, name: str, changes: Callable[[IncidentRecord], Mapping[str, Any]]
    ) -> Saved | None:
        """Change the fields of the incident in this folder, if it is still there.

        The lock keeps a note and the daemon's update of `end_s` from undoing each other.
        """
        folder = self._incidents / name
        if not (folder / "incident.json").exists():
            return None
        with self.locked():
            record = IncidentRecord.read(folder / "incident.json")
            record = record.model_copy(update=changes(record))
            _write_record(folder, record)
            saved = Saved(record, folder)
            self._index.add(saved)
        return saved

    def begin_run(self, run: RunRecord) -> None:
        """So that a run that is killed leaves a trace."""
        write_atomically(self.out / "runs" / f"{run.id}.unfinished", run.to_json().encode())

    def end_run(self, id_: str) -> None:
        (self.out / "runs" / f"{id_}.unfinished").unlink(missing_ok=True)

    def save_run(self, run: RunRecord) -> None:
        write_atomically(
            self.out / "runs" / f"{run.id}.json", f"{run.to_json(indent=2)}\n".encode()
        )
        self.end_run(run.id)

    def runs(self) -> RunListing:
        problems: list[str] = []
        unfinished = self._read_runs("unfinished", [])  # one may end, and go, at any moment
        return RunListing(self._read_runs("json", problems), problems, unfinished)

    def _read_runs(self, suffix: str, problems: list[str]) -> list[RunRecord]:
        runs = []
        for path in sorted((self.out / "runs").glob(f"[!.]*.{suffix}")):
            try:
                runs.append(RunRecord.read(path))
            except GlitchwatchError as error:
                problems.append(str(error))
        once = {run.id: run for run in runs}  # a copy of a file is not a second run
        return sorted(once.values(), key=lambda run: run.started)

    def listing(self) -> Listing:
        if not self._incidents.is_dir():
            return Listing([], [])
        self._recover()
        return self._index.listing()

    def free_bytes(self) -> int | None:
        try:
            return shutil.disk_usage(self.out).free
        except OSError:
            return None


def size_bytes(folder: Path) -> int:
    try:
        return sum(path.stat().st_size for path in folder.iterdir())
    except OSError:
        return 0


def _write_record(folder: Path, record: IncidentRecord) -> None:
    names = {path.name for path in folder.glob("*")}
    report = bug_report.render(record, names, timeline_if_readable(folder, record))
    write_atomically(folder / "report.md", report.encode())
    write_atomically(folder / "incident.json", f"{record.to_json(indent=2)}\n".encode())


def _write_pictures(folder: Path, incident: Incident) -> None:
    if not incident.has_picture:
        return
    label = f"{incident.kind} {incident.score:.2f}"
    write_atomically(folder / "frame.png", pictures.lossless(incident.worst))
    write_atomically(
        folder / "marked.jpg", pictures.marked(incident.worst, incident.finding, label)
    )
    if incident.before:
        write_atomically(folder / "before.jpg", pictures.plain(incident.before))
    if incident.finding.baseline:
        write_atomically(folder / "baseline.jpg", pictures.plain(incident.finding.baseline))


def _pending(path: Path) -> Pending | None:
    if _age_s(path) < _PENDING_S:
        with suppress(OSError, ValueError, KeyError, TypeError):  # published meanwhile
            fields = json.loads(path.read_bytes())
            fields["wall_time"] = datetime.fromisoformat(fields["wall_time"])
            if not has_gone(fields.get("author")):
                return Pending(*(fields[name] for name in Pending.__match_args__))
    return None


def _abandoned_record(draft: Path) -> IncidentRecord | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        fields = json.loads((draft / "pending.json").read_bytes())
        if has_gone(fields["author"]) or _age_s(draft) > _ABANDONED_S:
            return IncidentRecord.model_validate(fields["record"])
    return None


def _age_s(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except OSError:
        return 0.0
