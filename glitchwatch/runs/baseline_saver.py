"""Writes `--save-baseline`, from a scan's inputs or from live streams."""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import IO

from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.core.frame import Frame
from glitchwatch.detectors.baseline.baseline import relative_name
from glitchwatch.detectors.baseline.file import (
    MAX_VIEWS,
    BaselineWriter,
    RunEntry,
    count_views,
    holds_baseline,
)
from glitchwatch.detectors.baseline.views import KeptView, ViewPicker
from glitchwatch.runs.baseline_sources import BaselineSources, add_footage, with_home
from glitchwatch.runs.events import Notice
from glitchwatch.system.atomic import write_atomically_with

_MAX_WAITING = 8  # frames
_LEAST_COVERAGE = 0.75
_LEAST_SHARE = 0.5  # of the views of the baseline that it replaces


class BaselineSaver:
    """The file is written at the end, so a run that is killed leaves the old one whole."""

    def __init__(self, target: Path, compared: BaselineSources | None) -> None:
        self._target = target = with_home(target)
        self._failure = ""
        try:
            if target.exists():
                _check_replaceable(target)
            self._is_compared = compared is not None and compared.would_read(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            self._file = tempfile.TemporaryFile(dir=target.parent)  # noqa: SIM115 - see `close`
        except OSError as error:
            raise GlitchwatchError(self._cannot_write(explain(error))) from None
        self._writer = BaselineWriter(self._file)
        self._discard = weakref.finalize(self, _discard, self._writer, self._file)
        self._thread = ThreadPoolExecutor(1, "baseline")
        self._room = threading.Semaphore(_MAX_WAITING)

    def add_file(
        self, path: Path, scanned: Sequence[Path], run: RunEntry, fps: float | None
    ) -> None:
        named = run.model_copy(update={"name": relative_name(path, scanned)})

        def add() -> None:
            with suppress(GlitchwatchError):  # its scan has said so, and its sound part is kept
                add_footage(self._writer, path, named, fps)

        self._guarded(add)

    def add_stream(self, run: RunEntry) -> Callable[[Frame], None]:
        """Gives what takes its frames. That never waits: a slow disk costs views."""
        number, picker = len(self._writer.runs), ViewPicker()
        self._writer.runs.append(run)

        def write(frame: Frame) -> None:
            if len(self._writer.views) < MAX_VIEWS:
                self._guarded(lambda: self._writer.add(number, KeptView.of(frame)))
            self._room.release()

        def take(frame: Frame) -> None:
            if picker.wants(frame) and self._room.acquire(blocking=False):
                self._thread.submit(write, frame)

        return take

    def save(self, fell_short: bool, has_regression: bool, coverage: float | None) -> Notice:
        """A good baseline is never replaced by a doubtful one. This is the saver's last use."""
        with closing(self):
            return self._save(fell_short, has_regression, coverage)

    def _save(self, fell_short: bool, has_regression: bool, coverage: float | None) -> Notice:
        self._thread.shutdown()
        target, why = self._target, ""
        if fell_short and (self._is_compared or target.exists()):
            why = "this run could not be called clean"
        elif has_regression and self._is_compared:
            why = "this run has a regression that nobody has accepted"
        elif self._is_compared and (coverage or 0) < _LEAST_COVERAGE:
            why = "over a quarter of this run was compared with nothing"
        elif self._is_compared and len(self._writer.views) < _LEAST_SHARE * count_views(target):
            why = "this run has under half as many views"
        if why:
            target = target.with_name(f"{target.name}.new")
        if not (self._failure or self._writer.views):
            raise GlitchwatchError(
                f"No baseline was saved as {target}: the run had no picture, or only black ones."
            )
        self._guarded(self._writer.close)
        self._guarded(lambda: write_atomically_with(target.resolve(), self._copy_to))
        if self._failure:
            raise GlitchwatchError(self._cannot_write(self._failure))
        count = len(self._writer.views)
        saved = f"Saved a baseline of {count:,} view{'s' * (count > 1)} as {target}."
        saved += " It holds no more, so it lacks the run's end." * (count == MAX_VIEWS)
        fate = "is kept as it was" if self._target.exists() else "is not written"
        kept = f" {self._target} {fate}, since {why}." if why else ""
        return Notice(saved + kept, problem=bool(why))

    def close(self) -> None:
        self._thread.shutdown()
        self._discard()

    def _copy_to(self, path: Path) -> None:
        self._file.seek(0)
        with path.open("wb") as file:
            shutil.copyfileobj(self._file, file)

    def _guarded(self, write: Callable[[], object]) -> None:
        try:
            if not self._failure:
                write()
        except Exception as error:  # noqa: BLE001 - the disk's, FFmpeg's or OpenCV's
            self._failure = explain(error)

    def _cannot_write(self, cause: str) -> str:
        return (
            f"The baseline cannot be saved as {self._target}: {cause}. Check that disk and folder."
        )


def _discard(writer: BaselineWriter, file: IO[bytes]) -> None:
    """Also if the run never starts: the zip would otherwise print a traceback as it goes."""
    with suppress(OSError, ValueError):
        writer.abandon()
    with suppress(OSError):
        file.close()


def _check_replaceable(target: Path) -> None:
    if not holds_baseline(target):
        raise GlitchwatchError(
            f"{target} exists and is not a baseline file, so --save-baseline will not replace it. "
            "Give another name, such as good.baseline."
        )
