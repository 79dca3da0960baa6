"""Scans one file. Unlike the daemon, it waits for the examiner, and so drops nothing."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from glitchwatch.capture.files.search import Video, is_video, read_picture, stamp_of
from glitchwatch.capture.files.video import Rereader
from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.core.frame import Frame
from glitchwatch.detectors.still.ensemble import BATCH
from glitchwatch.pipeline.coverage import Coverage
from glitchwatch.pipeline.steps import Examined
from glitchwatch.runs.events import Notice
from glitchwatch.runs.examiner import Examiner
from glitchwatch.runs.recorder import Origin
from glitchwatch.runs.run import Run
from glitchwatch.runs.stream import IncidentSink, Stream
from glitchwatch.scanning.on_demand_ring import OnDemandRing
from glitchwatch.scanning.recording import FileRecording
from glitchwatch.store.record import Source, StreamRecord
from glitchwatch.store.shortfalls import lack_of_baseline, lack_of_play, too_brief_to_compare

_AHEAD_BYTES = 64 << 20  # of decoded frames: enough to keep busy while the model is waited for
_AHEAD_FRAMES = 16

Progress = Callable[[float], bool]
"""Is told the share of the file that is done. Returns False to stop the scan."""


@dataclass(frozen=True, slots=True)
class FileResult:
    path: Path
    score: float  # the highest of any frame or incident
    incidents: list[dict[str, Any]]
    account: StreamRecord
    error: str | None = None  # with one, the rest describes only the part that was read

    def to_fields(self) -> dict[str, Any]:
        head: dict[str, Any] = {"path": str(self.path)}
        if self.error:
            head["error"] = self.error
        if self.incidents or not self.error:  # only a sound input can be called clean
            head["glitch"] = bool(self.incidents)
        elif not self.account.frames:
            return head
        if (known := self.account.baseline_coverage) is not None:
            head["baseline_coverage"] = known
        return head | {
            "score": round(self.score, 4),
            "incidents": self.incidents,
            "duration_s": self.account.duration_s,
            "frames": self.account.frames,
            "frames_examined": self.account.frames_examined,
        }


def source_of(path: Path, number: int) -> Source:
    kind = "video" if is_video(path) else "screenshot"
    name = str(path.absolute())
    return Source(type=kind, name=name, stream=number, stamp=stamp_of(path))


def scan_file(
    run: Run,
    path: Path,
    number: int,
    game: str | None,
    build: str | None,
    progress: Progress,
    fps: float | None = None,
) -> FileResult:
    origin = Origin(source_of(path, number), game, build)
    with ExitStack() as opened:
        try:
            provider = run.model.provider()
            video = opened.enter_context(Video(path, fps, provider)) if is_video(path) else None
            frames: Iterable[Frame] = [] if video else [Frame(read_picture(path), 0, 0)]
        except Exception as error:  # noqa: BLE001 - a crash would exit 1, which means "glitches"
            account = origin.account(Coverage())
            return _result(path, 0.0, [], account, _unreadable(path, error))
        late = None
        if video:
            rereader = opened.enter_context(closing(Rereader(video)))
            late = OnDemandRing(rereader, run.model.profile.clips)
            frames = opened.enter_context(closing(_read_ahead(video.frames())))
        recording = FileRecording(run, origin, late)
        stream = opened.enter_context(closing(BlockingStream(run, origin, recording)))
        problem = _read(path, stream, frames, video.duration_s if video else None, progress)
        stream.end()
    problem = problem or (stream.failure and f"{path} was not fully examined. {stream.failure}")
    account, incidents = stream.account(), recording.incidents
    if video and not problem:
        unproven = None if incidents else lack_of_play([account]) or too_brief_to_compare(account)
        if lack := unproven or lack_of_baseline(account.baseline_coverage):
            problem = f"{path} cannot be called clean. {lack}"
    return _result(path, max(stream.score, recording.score), incidents, account, problem)


class BlockingStream(Stream):
    """A stream with an examiner of its own, which it waits for."""

    def __init__(
        self, run: Run, origin: Origin, recording: IncidentSink, max_in_flight: int = BATCH
    ) -> None:
        self.score = 0.0  # the highest of any frame
        self.failure: str | None = None
        # On a CPU a batch is no quicker, and would keep the first result waiting for the last.
        examiner = Examiner(run.model, 1 if run.model.provider() == "cpu" else BATCH)
        super().__init__(run, origin, examiner, recording, max_in_flight)
        examiner.thread.start()

    def close(self) -> None:
        self._examiner.stop()

    def on_warning(self, text: str) -> None:
        self.run.tell(Notice(f"{self.origin.source.name}: {text}", problem=True))

    def on_failure(self, text: str) -> None:
        self.failure = self.failure or text

    def on_examined(self, examined: Examined) -> None:
        self.score = max(self.score, examined.prediction.score if examined.prediction else 0.0)


def _read(
    path: Path,
    stream: BlockingStream,
    frames: Iterable[Frame],
    duration_s: float | None,
    progress: Progress,
) -> str | None:
    """Returns what stopped it, unless that was a detector."""
    try:
        for frame in frames:
            stream.feed(frame)
            if not progress(min(1.0, frame.time_s / duration_s) if duration_s else 0.0):
                return f"{path} was not fully examined: the scan was interrupted."
            if stream.failure:
                break
    except Exception as error:  # noqa: BLE001 - a crash would exit 1, which means "glitches"
        return _unreadable(path, error)
    return None


def _unreadable(path: Path, error: Exception) -> str:
    if isinstance(error, GlitchwatchError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"Cannot read {path}: there is not enough memory. Free some, or scale it down."
    return f"Cannot read {path}: {explain(error)}. Convert it to MP4 or PNG."


def _result(
    path: Path,
    score: float,
    incidents: list[dict[str, Any]],
    account: StreamRecord,
    error: str | None,
) -> FileResult:
    return FileResult(path, score, incidents, account.model_copy(update={"error": error}), error)


def _read_ahead(frames: Iterator[Frame]) -> Generator[Frame, None, None]:
    """Decodes on another thread. Close it before the video."""
    reader = ThreadPoolExecutor(1, "decode")
    try:
        coming = deque([reader.submit(next, frames, None)])
        while frame := coming.popleft().result():
            room = min(_AHEAD_FRAMES, max(1, _AHEAD_BYTES // frame.picture.nbytes))
            coming.extend(reader.submit(next, frames, None) for _ in range(room - len(coming)))
            yield frame
    finally:
        reader.shutdown(cancel_futures=True)
