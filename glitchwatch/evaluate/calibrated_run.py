"""`evaluate --calibrate`, from its corpus to its files."""

import contextlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.manifest import Corpus
from glitchwatch.evaluate import calibrated, calibrated_figures, run, scoring
from glitchwatch.evaluate.plan import Settings, games_in
from glitchwatch.evaluate.progress import Progress
from glitchwatch.evaluate.results import plain
from glitchwatch.profiles.file import read_profile
from glitchwatch.profiles.profile import Profile


@dataclass(frozen=True, slots=True)
class Report:
    label: str
    table: str
    summary: dict[str, Any]
    frames: Sequence[calibrated.Judged]


def reports(corpus: Corpus, models: Sequence[str], settings: Settings) -> list[Report]:
    games = [game for split in settings.splits for game in games_in(corpus, split)]
    profile = read_profile(Path(settings.profile)).profile if settings.profile else Profile()
    loaded = {label: scoring.load(model) for label, model in run.labelled(models).items()}
    results = []
    total = sum(len(calibrated.files_of(game)) for game in games) * len(loaded)
    with contextlib.closing(Progress(total)) as progress:
        for label, ensemble in loaded.items():
            measured = calibrated.measure(corpus.root, games, ensemble, profile, progress.advance)
            if not measured.frames:
                raise GlitchwatchError(
                    "No game has enough clean stills to calibrate on some and test on others. "
                    "Add longer footage to the corpus."
                )
            summary = calibrated_figures.summary(measured, ensemble, settings.profile)
            table = calibrated_figures.table(measured, ensemble)
            results.append(Report(label, table, {"label": label, **summary}, measured.frames))
    return results


def save(results: Sequence[Report], out: Path) -> None:
    for report in results:
        document = json.dumps({**report.summary, "frames": plain(report.frames)}, allow_nan=False)
        run.write(out / f"calibration-{report.label}.json", f"{document}\n".encode())
        run.write(out / f"calibration-{report.label}.txt", report.table.encode())
