"""A finished evaluation, and its JSON."""

import dataclasses
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from glitchwatch import __version__
from glitchwatch.detectors.still.model_file import ModelInfo
from glitchwatch.evaluate.figures import ModelFigures
from glitchwatch.evaluate.metrics import Estimate, Rate, figure_json
from glitchwatch.evaluate.plan import Settings
from glitchwatch.evaluate.records import Record, Truth

FORMAT = 1


@dataclass(frozen=True, slots=True)
class ModelResult:
    label: str
    info: ModelInfo
    sha256: str
    figures: ModelFigures


@dataclass(frozen=True, slots=True)
class Results:
    settings: Settings
    models: Sequence[ModelResult]
    records: Sequence[Record]
    invisible: Sequence[Truth]  # paintings given up, since no draw could be seen
    unreadable: Sequence[str]  # an error message for each file left out


def model_line(results: Results, model: ModelResult) -> str:
    """One model's figures, as `--json` prints them."""
    return json.dumps({**_header(results), **to_json(model)}, allow_nan=False)


def document(results: Results) -> str:
    """All of evaluation.json."""
    frames = [
        {**to_json(r.truth), **to_json({"size": r.size, "mask_box": r.mask_box, "by": r.verdicts})}
        for r in results.records
    ]
    stored = {**_header(results), "models": to_json(results.models), "frames": frames}
    return json.dumps(stored, allow_nan=False) + "\n"


def _header(results: Results) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "glitchwatch": __version__,
        "settings": to_json(results.settings),
        "invisible": to_json(results.invisible),
        "unreadable": list(results.unreadable),
    }


def to_json(value: Any) -> Any:
    """As JSON can hold it. NaN, the figure of an empty set, becomes null."""
    match value:
        case float():
            return None if math.isnan(value) else value
        case Rate() | Estimate():
            return figure_json(value)
        case ModelInfo():
            return value.model_dump(mode="json")
        case Mapping():
            return {key: to_json(item) for key, item in value.items()}
        case list() | tuple():
            return [to_json(item) for item in value]
    if dataclasses.is_dataclass(value):
        return {f.name: to_json(getattr(value, f.name)) for f in dataclasses.fields(value)}
    return value
