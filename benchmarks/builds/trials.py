"""Scans each build against a good one, as a user would, and scores what was saved."""

import itertools
import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.builds.footage import Builds, ChangedRun, Run
from benchmarks.builds.masks import Mask
from glitchwatch.core.box import Box
from glitchwatch.core.kinds import REGRESSION
from glitchwatch.runs.baseline_sources import BaselineSources
from glitchwatch.runs.loading import with_baseline
from glitchwatch.runs.model import LoadedModel
from glitchwatch.runs.run import Run as ScanRun
from glitchwatch.scanning.file import FileResult, scan_file
from glitchwatch.store.folders import Store

_FILLED, _HELD = 0.2, 0.2  # of the box by the change; of the change by the box


@dataclass(frozen=True, slots=True)
class Trial:
    game: str
    run: Run
    baseline: tuple[Run, ...]

    @property
    def name(self) -> str:
        return f"{self.game} {self.run.name} against {'+'.join(b.name for b in self.baseline)}"


@dataclass(frozen=True, slots=True)
class Outcome:
    coverage: float
    has_error: bool  # exit 2
    regressions: int  # incidents
    issues: int  # that those make
    on_change: int  # those whose box is on the change
    others: tuple[str, ...]  # the kinds of the other incidents


def trials_of(builds: Builds, good_runs: int) -> Iterator[Trial]:
    """Each good run against all choices of the others, and each changed one against the first."""
    for baseline in itertools.combinations(builds.good, good_runs):
        yield from (Trial(builds.game, r, baseline) for r in builds.good if r not in baseline)
    yield from (Trial(builds.game, r, builds.good[:good_runs]) for r in builds.changed)


def scan_against(model: LoadedModel, path: Path, baseline: Sequence[Path], out: Path) -> FileResult:
    compared, store = with_baseline(model, BaselineSources.of(baseline, None)), Store(out)
    store.prepare()
    try:
        run = ScanRun("scan", compared, store, lambda _: None)
        return scan_file(run, path, 1, None, None, lambda _: True)
    finally:
        compared.close()


def run_trial(model: LoadedModel, trial: Trial) -> Outcome:
    with tempfile.TemporaryDirectory() as out:
        videos = [run.video for run in trial.baseline]
        result = scan_against(model, trial.run.video, videos, Path(out))
        found = [each for each in result.incidents if each["kind"] == REGRESSION]
        on_change = 0
        for each in found if isinstance(trial.run, ChangedRun) else ():
            record = json.loads(Path(each["folder"], "incident.json").read_bytes())
            mask = trial.run.read_masks().nearest(record["worst_frame"] / trial.run.fps)
            on_change += is_on(Box(*each["box"]), mask)
    return Outcome(
        coverage=result.account.baseline_coverage or 0,
        has_error=bool(result.error),
        regressions=len(found),
        issues=len({each["issue"] for each in found}),
        on_change=on_change,
        others=tuple(each["kind"] for each in result.incidents if each not in found),
    )


def is_on(box: Box, mask: Mask) -> bool:
    inside = mask[box.slices(*mask.shape)]
    return bool(inside.mean() >= _FILLED and inside.sum() >= _HELD * mask.sum())
