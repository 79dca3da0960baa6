"""The figures of `evaluate --calibrate`, as a table and as JSON."""

import statistics
from collections.abc import Sequence
from typing import Any

from glitchwatch import __version__
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.evaluate.calibration.trial_runs import Measured, Scored
from glitchwatch.evaluate.calibration.trials import Form
from glitchwatch.evaluate.metrics import Rate
from glitchwatch.evaluate.output import aligned
from glitchwatch.evaluate.records import LARGE_FAULT_AREA
from glitchwatch.evaluate.results import to_json
from glitchwatch.evaluate.table import cell_text

FORMAT = 1

_TITLES = {
    Form.NEW_SCENES: "NEW SCENES: tested on a scene that calibration never saw",
    Form.SAME_SCENES: "SAME SCENES: tested on another stretch of the scenes that it saw",
}
_COLUMNS = {"before": "no calibration", "flagged": "calibrated"}
_ROWS = {
    "clean": "clean frames flagged",
    "faults": f"faults of {LARGE_FAULT_AREA:.0%} or more found",
    "held_out": "held-out faults found",
}


def summary(measured: Measured, ensemble: Ensemble, profile: str | None) -> dict[str, Any]:
    """As `--json` prints it."""
    return {
        "format": FORMAT,
        "glitchwatch": __version__,
        "info": to_json(ensemble.info),
        "sha256": ensemble.sha256,
        "profile": profile,
        "learned": measured.learned,
        "skipped": measured.skipped,
        "figures": to_json(_figures(measured)),
    }


def table(measured: Measured, ensemble: Ensemble) -> str:
    info, learned = ensemble.info, measured.learned
    seen = sorted({frame.game for frame in measured.frames} & set(info.games))
    lines = [
        f"Model {info.name} {info.version}, in {len(learned)} calibrations on {min(learned)} to "
        f"{max(learned)} frames (median {statistics.median(learned):.0f}). Figures are value "
        "[95% interval] count/total."
    ]
    rows = [[f"The model has seen {', '.join(seen)}."]] if seen else []
    for form, figures in _figures(measured).items():
        rows += [[""], [_TITLES[form]], ["", *_COLUMNS.values()]]
        named = {title: figures[key] for key, title in _ROWS.items()} | figures["per_fault"]
        for game, own in figures["per_game"].items():
            named |= {f"{game}: {key.replace('_', '-')}": own[key] for key in _ROWS}
        rows += [
            [f"  {name}", *map(cell_text, rates.values())]
            for name, rates in named.items()
            if rates["flagged"].total
        ]
    return "\n".join([*lines, aligned(rows)]) + "\n"


def _figures(measured: Measured) -> dict[Form, dict[str, Any]]:
    figures = {}
    for form in Form:
        if frames := [frame for frame in measured.frames if frame.form is form]:
            faults = sorted({frame.fault for frame in frames if frame.fault})
            games = dict.fromkeys(frame.game for frame in frames)
            figures[form] = _sets(frames) | {
                "per_fault": {n: _rates([f for f in frames if f.fault == n]) for n in faults},
                "per_game": {n: _sets([f for f in frames if f.game == n]) for n in games},
            }
    return figures


def _sets(frames: Sequence[Scored]) -> dict[str, Any]:
    return {
        "clean": _rates([frame for frame in frames if not frame.fault]),
        "faults": _rates([frame for frame in frames if frame.fault and not frame.held_out]),
        "held_out": _rates([frame for frame in frames if frame.held_out]),
    }


def _rates(frames: Sequence[Scored]) -> dict[str, Rate]:
    return {column: Rate.of(getattr(frame, column) for frame in frames) for column in _COLUMNS}
