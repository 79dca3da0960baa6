"""An evaluation from its tasks to its files."""

import contextlib
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.evaluate import scoring
from glitchwatch.evaluate.figures import judged_by, model_figures
from glitchwatch.evaluate.plan import Settings, Task
from glitchwatch.evaluate.records import Record, Truth
from glitchwatch.evaluate.results import ModelResult, Results, document
from glitchwatch.evaluate.sheets import Sheet
from glitchwatch.evaluate.table import table
from glitchwatch.system.atomic import write_atomically


def measure(
    tasks: Sequence[Task],
    models: Sequence[str],
    settings: Settings,
    jobs: int,
    advance: Callable[[int], None],
) -> tuple[Results, list[Sheet]]:
    """`advance` is told how many more of the planned frames are done."""
    named = labelled(models)
    loaded = {label: scoring.load(model) for label, model in named.items()}
    detectors = {label: scoring.detector(each, settings) for label, each in loaded.items()}
    sheets = [Sheet(label, misses=misses) for label in named for misses in (True, False)]
    if jobs > 1:
        outcomes = scoring.score_in_workers(tasks, named, settings, jobs)
    else:
        outcomes = (scoring.score(task, detectors, settings) for task in tasks)
    records: list[Record] = []
    invisible: list[Truth] = []
    unreadable: list[str] = []
    with contextlib.closing(outcomes):
        for task, outcome in zip(tasks, outcomes, strict=True):
            records += [record for record, _ in outcome.judged]
            invisible += outcome.invisible
            unreadable += [outcome.unreadable] if outcome.unreadable else []
            _offer(outcome, sheets)
            advance(len(task.frames))
    if not records:
        raise GlitchwatchError(
            unreadable[0]
            if unreadable
            else "There is no frame to evaluate. Raise --per-kind, --max-clean or --max-faults, "
            "or choose a --split that has stills."
        )
    figured = [
        ModelResult(
            label, each.info, each.sha256, model_figures(judged_by(label, records), each.info.games)
        )
        for label, each in loaded.items()
    ]
    return Results(settings, figured, records, invisible, list(dict.fromkeys(unreadable))), sheets


def check_writable(out: Path) -> None:
    """Fail now, and not after an hour of scoring."""
    with _writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()


def save(results: Results, sheets: Sequence[Sheet], out: Path) -> None:
    write(out / "evaluation.json", document(results).encode())
    write(out / "table.txt", table(results).encode())
    for sheet in sheets:
        write(out / sheet.file_name, sheet.png())


def save_plots(results: Results, out: Path) -> bool:
    """False without matplotlib."""
    try:
        from glitchwatch.evaluate.plots import plots
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != "matplotlib":
            raise
        return False
    for name, png in plots(results):
        write(out / name, png)
    return True


def labelled(models: Sequence[str]) -> dict[str, str]:
    """Labels go into file names, so they are plain and differ by more than case."""
    named: dict[str, str] = {}
    for model in dict.fromkeys(models):
        stem = re.sub(r"[^A-Za-z0-9.+_-]", "_", Path(model).stem)[:60].strip("_") or "model"
        label, number = stem, 1
        while label.lower() in map(str.lower, named):
            number += 1
            label = f"{stem}-{number}"
        named[label] = model
    return named


def _offer(outcome: scoring.Outcome, sheets: Sequence[Sheet]) -> None:
    for record, jpeg in outcome.judged:
        if jpeg:
            for sheet in sheets:
                sheet.offer(record, jpeg)


def write(path: Path, data: bytes) -> None:
    with _writing_to(path):
        write_atomically(path, data)


@contextlib.contextmanager
def _writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GlitchwatchError(
            f"Cannot write to {path}: {error.strerror}. Give --out another folder."
        ) from error
