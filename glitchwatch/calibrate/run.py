"""Takes `calibrate` from its footage, recorded or live, to a saved profile."""

import math
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from glitchwatch.calibrate import messages
from glitchwatch.calibrate.footage import Footage
from glitchwatch.calibrate.preview import is_preview, save_preview
from glitchwatch.calibrate.streams import LearningStream, read_file
from glitchwatch.capture.agent import run_agent
from glitchwatch.capture.source import Source
from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels
from glitchwatch.daemon.listener import ANY_FREE_PORT
from glitchwatch.daemon.server import Daemon, Settings
from glitchwatch.issues.memory import to_arrays
from glitchwatch.profiles.file import new_memory_path, read_profile, real_path, save_calibration
from glitchwatch.profiles.memory_file import SAMPLE, write_memory
from glitchwatch.profiles.preview import unpacked_sample
from glitchwatch.profiles.profile import Calibration, Profile
from glitchwatch.report import wording
from glitchwatch.report.terminal.console import say, say_json, warn
from glitchwatch.report.terminal.progress import Bar
from glitchwatch.runs.events import Event, Notice, Tell
from glitchwatch.runs.loading import load_ensemble, with_settings
from glitchwatch.runs.problems import Problems
from glitchwatch.runs.run import Run
from glitchwatch.scanning.inputs import gather_inputs
from glitchwatch.scanning.run import COULD_NOT
from glitchwatch.sdk import Client
from glitchwatch.system.signals import StopRequests

_FEWEST_FRAMES = 4
_POLL_S = 0.05
_PROGRESS_EVERY_S = 15.0

_Feed = Callable[[str, threading.Event], None]
"""Sends frames to this address until the event is set."""


class Job:
    def __init__(self, path: Path, model: str, device: Device, trust: bool, json: bool) -> None:
        self._path, self._json, profile = path, json, _checked(path)
        self._model = with_settings(load_ensemble(model, device), profile)
        self._footage = Footage(profile, trust)
        self._problems: list[str] = []

    def read_files(self, paths: Sequence[Path]) -> None:
        inputs = [path for path in gather_inputs(paths, None) if not is_preview(path)]
        with StopRequests() as stop, (bar := Bar(len(inputs), stop)).shown():
            run = Run("calibrate", self._model, None, bar.tell)
            on_failure = self._failure_reporter(bar.tell)
            for number, path in enumerate(inputs, 1):
                bar.begin(number, path)
                try:
                    all(map(bar.advance, read_file(run, self._footage, path, on_failure)))
                except GlitchwatchError as error:
                    self._problems.append(str(error))
                    bar.tell(Notice(str(error)))
                if stop.count:
                    raise GlitchwatchError("Interrupted. The profile was not changed.")

    def listen(self, address: str, duration_s: float | None) -> None:
        self._receive(address, duration_s, None)

    def capture(self, source: Source, fps: float, duration_s: float | None) -> None:
        def feed(address: str, done: threading.Event) -> None:
            with Client(address, name=source.name, source="screen") as client:
                run_agent(source, client, fps, done, _tell)

        self._receive(ANY_FREE_PORT, duration_s, feed)

    def finish(self) -> int:
        """Returns the exit code."""
        footage = self._footage
        if footage.frames < _FEWEST_FRAMES:
            raise GlitchwatchError(
                f"Calibrating takes at least {_FEWEST_FRAMES} different pictures, and the footage "
                f"has {footage.frames}. Give ten seconds or more of play. The profile was not "
                "changed."
            )
        with StopRequests():  # a second Ctrl-C must not cost minutes of play
            memory, calibration = self._keep()
            preview = self._preview(unpacked_sample(footage.sample))
        warnings = list(messages.warnings(footage))
        for line in warnings:
            warn(line)
        if self._json:
            paths = {"profile": self._path, "memory": memory, "preview": preview}
            say_json(
                {name: path and str(path.absolute()) for name, path in paths.items()}
                | {
                    "frames": footage.frames,
                    "duration_s": round(footage.duration_s, 1),
                    "thresholds": dict(calibration.thresholds),
                    "left_out": messages.listed(footage.left_out),
                    "doubtful": messages.listed(s for s in footage.learned if not s.is_effect),
                    "effects": messages.listed(s for s in footage.learned if s.is_effect),
                    "warnings": warnings,
                    "errors": self._problems,
                }
            )
        else:
            say(f"Calibrated {self._path} on {wording.count(footage.frames, 'frame')}.")
            shown = f" The preview is {preview}." if preview else ""
            say(f"Keep {memory.name} beside it.{shown}")
        return COULD_NOT if self._problems else 0

    def _keep(self) -> tuple[Path, Calibration]:
        """Write the memory, and then the profile that names it."""
        footage, model = self._footage, self._model.used
        memory, arrays = new_memory_path(self._path, model.sha256), to_arrays(footage.examples)
        if footage.sample is not None:
            arrays[SAMPLE] = footage.sample
        write_memory(memory, arrays)
        name = f"{model.name} {model.version}"
        calibration = Calibration(name, model.sha256, memory.name, footage.frames, {})
        save_calibration(self._path, calibration)
        return memory, calibration

    def _failure_reporter(self, tell: Tell) -> Callable[[str], None]:
        """A detector that fails does so on every frame, and is reported once."""

        def note(event: Event) -> None:
            assert isinstance(event, Notice)
            self._problems.append(event.text)
            tell(event)

        return partial(Problems(note).report, "detector")

    def _preview(self, picture: Pixels | None) -> Path | None:
        """The calibration is saved by now, so a failure here must not hide it or its warnings."""
        try:
            return save_preview(read_profile(self._path), picture)
        except GlitchwatchError as error:
            self._problems.append(str(error))
            warn(str(error))
            return None

    def _receive(self, address: str, duration_s: float | None, feed: _Feed | None) -> None:
        make_stream = partial(LearningStream, self._footage, self._failure_reporter(_show))
        settings = Settings(address, tell_status=not feed, make_stream=make_stream)
        daemon = Daemon(Run("calibrate", self._model, None, _show), settings)
        done = threading.Event()
        with StopRequests() as stop, ThreadPoolExecutor(1) as pool:
            daemon.start()
            try:
                feeding = feed and pool.submit(feed, daemon.address, done)
                where = "Capturing" if feed else f"Listening on {daemon.address}"
                _tell(f"{where}. Play as usual, and press Ctrl-C to finish.")
                self._wait(daemon, duration_s, stop, feeding)
            finally:
                done.set()
                pool.shutdown()
                daemon.stop()
        if feeding and (error := feeding.exception()):
            if not (self._footage.frames and isinstance(error, GlitchwatchError)):
                raise error
            self._problems.append(str(error))
            warn(str(error))

    def _wait(
        self,
        daemon: Daemon,
        duration_s: float | None,
        stop: StopRequests,
        feeding: Future[None] | None,
    ) -> None:
        told_s = time.monotonic()
        deadline_s = told_s + (duration_s or math.inf)
        while not (stop.count or time.monotonic() >= deadline_s or (feeding and feeding.done())):
            if self._footage.frames and not (duration_s or daemon.status()):
                return  # every sender has left
            time.sleep(_POLL_S)
            if time.monotonic() - told_s >= _PROGRESS_EVERY_S:
                told_s, played = time.monotonic(), wording.clock(self._footage.duration_s)
                _tell(f"{played} of play, {len(self._footage.examples)} learned as intended.")


def _checked(path: Path) -> Profile:
    """Fail now, and not after minutes of play."""
    profile = read_profile(path).profile if path.exists() else Profile()
    try:
        folder = real_path(path).parent
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        if path.exists():
            path.open("rb+").close()
    except OSError as error:
        raise GlitchwatchError(
            f"Cannot write {path}: {error.strerror}. Make it writable, or name another file."
        ) from error
    return profile


def _show(event: Event) -> None:
    if isinstance(event, Notice):
        _tell(event.text)


def _tell(line: str) -> None:
    say(line, sys.stderr)
