"""`evaluate --calibrate`, from its corpus to its files."""

import contextlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.manifest import Corpus, load_corpus
from glitchwatch.evaluate import run, scoring
from glitchwatch.evaluate.calibration import figures, trial_runs
from glitchwatch.evaluate.output import check_writable, note, write
from glitchwatch.evaluate.plan import Settings, games_in
from glitchwatch.evaluate.progress import Progress
from glitchwatch.evaluate.results import to_json
from glitchwatch.profiles.file import read_profile
from glitchwatch.profiles.profile import Profile
from glitchwatch.report.terminal.console import say_json


@dataclass(frozen=True, slots=True)
class Report:
    label: str
    table: str
    summary: dict[str, Any]
    frames: Sequence[trial_runs.Scored]


def evaluate_calibrated(
    folder: Path, models: Sequence[str], settings: Settings, out: Path, as_json: bool
) -> None:
    corpus = load_corpus(folder)
    check_writable(out)
    reports = _reports(corpus, models, settings)
    try:
        for report in reports:
            text = json.dumps({**report.summary, "frames": to_json(report.frames)}, allow_nan=False)
            write(out / f"calibration-{report.label}.json", f"{text}\n".encode())
            write(out / f"calibration-{report.label}.txt", report.table.encode())
    finally:
        for report in reports:
            say_json(report.summary) if as_json else print(report.table)
            for line in report.summary["skipped"]:
                note(line)
    note(f"Saved in {out}")


def _reports(corpus: Corpus, models: Sequence[str], settings: Settings) -> list[Report]:
    games = [game for split in settings.splits for game in games_in(corpus, split)]
    profile = read_profile(Path(settings.profile)).profile if settings.profile else Profile()
    loaded = {label: scoring.load(model) for label, model in run.labelled(models).items()}
    results = []
    total = sum(len(trial_runs.files_of(game)) for game in games) * len(loaded)
    with contextlib.closing(Progress(total)) as progress:
        for label, ensemble in loaded.items():
            measured = trial_runs.measure(corpus.root, games, ensemble, profile, progress.advance)
            if not measured.frames:
                raise GlitchwatchError(
                    "No game has enough clean stills to calibrate on some and test on others. "
                    "Add longer footage to the corpus."
                )
            summary = figures.summary(measured, ensemble, settings.profile)
            table = figures.table(measured, ensemble)
            results.append(Report(label, table, {"label": label, **summary}, measured.frames))
    return results
