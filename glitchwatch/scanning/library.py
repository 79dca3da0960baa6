"""`glitchwatch.scan`: the `scan` command, for a program."""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from glitchwatch.core.box import Box
from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.detectors.contract import Detector
from glitchwatch.runs.baseline_sources import BaselineSources
from glitchwatch.runs.events import Event, Notice
from glitchwatch.runs.loading import load_model, with_baseline
from glitchwatch.runs.run import Run
from glitchwatch.scanning.file import FileResult, scan_file
from glitchwatch.scanning.inputs import gather_inputs
from glitchwatch.store.folders import Store
from glitchwatch.store.record import RunRecord
from glitchwatch.store.shortfalls import baseline_share, losses, unknown_screenshots
from glitchwatch.system.entry_points import check_detector

AnyPath = str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class Incident:
    """The fields of `scan --json`, and the file that it is in."""

    kind: str
    score: float
    severity: str
    start_s: float
    end_s: float
    box: Box
    path: Path
    folder: Path | None = None  # if it was saved
    issue: str | None = None


@dataclass(frozen=True, slots=True)
class ScanResult:
    """Of all the inputs together."""

    incidents: list[Incident]
    score: float  # the highest of any frame or incident
    duration_s: float
    frames: int
    frames_examined: int
    warnings: list[str] = field(default_factory=list)
    baseline_coverage: float | None = None  # the share whose view the baseline has

    @property
    def glitch(self) -> bool:
        return bool(self.incidents)


def scan(
    path: AnyPath | Iterable[AnyPath],
    profile: AnyPath | None = None,
    baseline: AnyPath | Iterable[AnyPath] | None = None,
    *,
    out: AnyPath | None = None,
    model: AnyPath = "default",
    device: str = "auto",
    game: str | None = None,
    build: str | None = None,
    fps: float | None = None,
    detectors: Sequence[type[Detector]] = (),
) -> ScanResult:
    """Look for glitches in videos, screenshots or folders of them.

    Nothing is saved unless `out` is given. `detectors` run besides those that are installed.
    Raises GlitchwatchError wherever the command would exit 2, so no incidents always means clean.
    """
    warnings: list[str] = []

    def tell(event: Event) -> None:
        if isinstance(event, Notice):
            warnings.append(event.text)

    if device not in tuple(Device):
        raise GlitchwatchError(f"There is no device {device!r}. Give one of {', '.join(Device)}.")
    if fps is not None and not 0.01 <= fps <= 1000:
        raise GlitchwatchError(f"An fps of {fps} is out of range. Give 0.01 to 1000.")
    if not (paths := _paths(path)):
        raise GlitchwatchError("No input was given. Give a video, a screenshot or a folder.")
    inputs = gather_inputs(paths, fps, warnings.append)
    if isinstance(detectors, type):
        raise GlitchwatchError(f"Give a list: detectors=[{detectors.__name__}].")
    own = [_checked(each) for each in detectors]
    loaded = load_model(os.fspath(model), Device(device), Path(profile) if profile else None, own)
    warnings += loaded.caveats
    if baseline is not None and not (baseline := _paths(baseline)):
        raise GlitchwatchError("The baseline is an empty list. Give a path, or None.")
    sources = BaselineSources.of(_paths(baseline or ()), game, paths, fps)
    store = Store(Path(out)) if out else None
    if store:
        store.prepare()
    with closing(with_baseline(loaded, sources)) as loaded:
        run = Run("scan", loaded, store, tell)
        run.begin()
        results = [
            scan_file(run, file, number, game, build, lambda _: True, fps)
            for number, file in enumerate(inputs, 1)
        ]
    record = run.finish([result.account for result in results], _shortfalls)
    if problems := [result.error for result in results if result.error] or record.shortfalls:
        raise GlitchwatchError(" ".join(problems))
    return _summed(results, warnings)


def _paths(given: AnyPath | Iterable[AnyPath]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))


def _shortfalls(record: RunRecord) -> list[str]:
    return [*losses(record), *filter(None, [unknown_screenshots(record.streams)])]


def _checked(detector: type[Detector]) -> type[Detector]:
    try:
        check_detector(detector)
    except GlitchwatchError as error:
        raise GlitchwatchError(f"The detector {detector!r} cannot be used: {error}.") from None
    return detector


def _summed(results: Sequence[FileResult], warnings: list[str]) -> ScanResult:
    return ScanResult(
        incidents=[_incident(each.path, found) for each in results for found in each.incidents],
        score=max(each.score for each in results),
        duration_s=sum(each.account.duration_s for each in results),
        frames=sum(each.account.frames for each in results),
        frames_examined=sum(each.account.frames_examined for each in results),
        warnings=warnings,
        baseline_coverage=baseline_share([each.account for each in results]),
    )


def _incident(path: Path, fields: dict[str, Any]) -> Incident:
    folder = Path(fields["folder"]) if "folder" in fields else None
    fields = fields | {"box": Box(*fields["box"]), "folder": folder}
    return Incident(path=path, **fields)
