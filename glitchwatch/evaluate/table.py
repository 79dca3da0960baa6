"""The figures as plain text, a column for each model."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from glitchwatch.core.text import printable
from glitchwatch.evaluate.figures import CorpusFigures, Figures, FolderFigures
from glitchwatch.evaluate.metrics import Estimate, Rate
from glitchwatch.evaluate.output import aligned
from glitchwatch.evaluate.records import LARGE_FAULT_AREA
from glitchwatch.evaluate.results import ModelResult, Results

_Cell: TypeAlias = Rate | Estimate | str
_Column: TypeAlias = dict[str, dict[str, _Cell]]  # by heading, then by row

_NOTHING = "-"
_SCOPE_TITLES = {"unseen": "UNSEEN GAMES", "seen": "SEEN GAMES", "all": "ALL GAMES"}


def table(results: Results) -> str:
    models = results.models
    rows = [["", *(model.label for model in models)]]
    rows += _side_by_side([{"": _about(model)} for model in models])
    for scope, title in _SCOPE_TITLES.items():
        if _worth_showing(scope, models):
            columns = [_corpus_column(title, model.figures.corpus.get(scope)) for model in models]
            rows += _side_by_side(columns)
    rows += _side_by_side([_folder_column(model.figures.folders) for model in models])
    return f"{_conditions(results)}\n\n{aligned(rows)}\n"


def _worth_showing(scope: str, models: Sequence[ModelResult]) -> bool:
    """All games together say something new only when there are both seen and unseen ones."""
    present = {name for model in models for name in model.figures.corpus}
    return len(present) == len(_SCOPE_TITLES) if scope == "all" else scope in present


def _conditions(results: Results) -> str:
    settings = results.settings
    heights = sorted({record.size[1] for record in results.records})
    rows = f"{heights[0]}" if len(heights) == 1 else f"{heights[0]} to {heights[-1]}"
    parts = [f"{len(results.records)} frames of {rows} rows"]
    if settings.crf is not None:
        parts.append(f"after H.264 at CRF {settings.crf}")
    if settings.profile:
        parts.append(f"with the profile {printable(settings.profile)}")
    if any(record.truth.seed is not None for record in results.records):
        parts.append(f"painted with the {settings.preset} preset")
    return f"{', '.join(parts)}. Figures are value [95% interval] count/total."


def _about(model: ModelResult) -> dict[str, _Cell]:
    return {
        "model": f"{model.info.name} {model.info.version}",
        "threshold": f"{model.info.threshold:.6g}",
        "CPU ms a frame": f"{model.figures.cpu_ms_per_frame:.1f}",
    }


def _corpus_column(title: str, corpus: CorpusFigures | None) -> _Column:
    if corpus is None:
        return {}
    games = corpus.per_game
    more_than_ten = corpus.painted.recall.total > corpus.paper_kinds.recall.total
    column: _Column = {
        "clean frames": _clean(corpus),
        "the paper's ten kinds": _detection(corpus.paper_kinds),
        "the paper's kinds without tearing": _detection(corpus.paper_kinds_without_tearing),
        "all painted kinds": _detection(corpus.painted) if more_than_ten else {},
        "among painted glitches found": _localisation(corpus.painted),
        "recall by kind": {kind: each.recall for kind, each in corpus.per_kind.items()},
        f"renderer faults covering {LARGE_FAULT_AREA:.0%} or more": {
            "recall": corpus.faults.recall,
            "clean twins flagged": corpus.faults.false_positive_rate,
            "AUC": corpus.faults.auc,
            **_localisation(corpus.faults),
            "recall at any area": corpus.faults_of_any_area.recall,
        },
        "recall by fault": {name: each.recall for name, each in corpus.per_fault.items()},
    }
    if title != _SCOPE_TITLES["all"]:
        by_game: dict[str, Callable[[str], Rate]] = {
            "clean frames flagged": lambda game: games[game].painted.false_positive_rate,
            "painted recall": lambda game: games[game].painted.recall,
            "fault recall": lambda game: games[game].faults.recall,
        }
        for heading, rate in by_game.items():
            column[f"{heading} by game"] = {game: rate(game) for game in games}
    return {f"{title}: {heading}": rows for heading, rows in column.items()}


def _clean(corpus: CorpusFigures) -> dict[str, _Cell]:
    if corpus.worst_game is None:
        return {}
    return {
        "games": str(len(corpus.per_game)),
        "flagged": corpus.clean_flagged,
        "flagged in the worst game": corpus.per_game[corpus.worst_game].painted.false_positive_rate,
        "the worst game": corpus.worst_game if corpus.clean_flagged.count else _NOTHING,
    }


def _detection(figures: Figures) -> dict[str, _Cell]:
    if not figures.recall.total:
        return {}
    rows: dict[str, _Cell] = {"recall": figures.recall}
    if figures.false_positive_rate.total:  # without clean frames, precision is 1 for any model
        rows |= {
            "balanced accuracy": figures.balanced_accuracy,
            "accuracy": figures.accuracy,
            "precision": figures.precision,
            "AUC": figures.auc,
        }
    return rows


def _localisation(figures: Figures) -> dict[str, _Cell]:
    return {
        "right kind": figures.right_kind,
        "box on the mask": figures.box_on_mask,
        "box on a local mask": figures.box_on_local_mask,
    }


def _folder_column(folders: dict[str, FolderFigures]) -> _Column:
    column: _Column = {}
    for name, folder in folders.items():
        title, measure = ("GLITCHED", "recall") if folder.glitched else ("CLEAN", "flagged")
        column[f"{title} FOLDER {name}"] = {
            measure: folder.flagged,
            f"{measure}, unseen games": folder.flagged_unseen,
            "AUC against clean folders": folder.auc,
        }
    return column


def _side_by_side(columns: Sequence[_Column]) -> Iterator[list[str]]:
    """Rows that no model has a figure for are left out, and so are headings without rows."""
    for heading in dict.fromkeys(heading for column in columns for heading in column):
        sections = [column.get(heading, {}) for column in columns]
        rows = [
            [f"  {name}", *(cell_text(section.get(name, _NOTHING)) for section in sections)]
            for name in dict.fromkeys(name for section in sections for name in section)
        ]
        rows = [row for row in rows if set(row[1:]) != {_NOTHING}]
        if rows and heading:
            yield from ([""], [heading])
        yield from rows


def cell_text(cell: _Cell) -> str:
    if isinstance(cell, str):
        return cell
    if math.isnan(cell.value):
        return _NOTHING
    if isinstance(cell, Rate):
        return f"{cell_text(cell.estimate)} {cell.count}/{cell.total}"
    return f"{cell.value:.3f} [{cell.low:.3f}, {cell.high:.3f}]"
