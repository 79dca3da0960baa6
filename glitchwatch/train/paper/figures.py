"""What a training run measured, as tables and as JSON."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass

from glitchwatch.evaluate.metrics import Confusion, Rate, figure_json
from glitchwatch.evaluate.output import aligned

FORMAT = 1
_RATES = "accuracy", "recall", "precision", "false_positive_rate"
_SETS = {
    "seen": "Seen: the held-out quarter of games B (the paper: accuracy 0.84)",
    "seen_every_quarter": "Seen: every quarter of games B, held out in turn",
    "unseen": "Unseen: games C (the paper: accuracy 0.69)",
}


@dataclass(frozen=True, slots=True)
class SpecialistFigures:
    pairing: str
    seen: Confusion  # the held-out half of games A
    unseen: Confusion  # games B
    tried: dict[str, Confusion]


@dataclass(frozen=True, slots=True)
class EnsembleFigures:
    combiner: Confusion  # at the paper's threshold of one half, unless a name says otherwise
    uncorrected: Confusion
    or_logic: Confusion
    model_threshold: Confusion
    recall_by_kind: dict[str, Rate]
    by_game: dict[str, Confusion]
    by_game_at_model_threshold: dict[str, Confusion]


@dataclass(frozen=True, slots=True)
class Figures:
    seed: int
    search: bool
    games: dict[str, list[str]]
    threshold: float
    specialists: dict[str, SpecialistFigures]
    ensemble: dict[str, EnsembleFigures]

    def as_json(self) -> str:
        return json.dumps({"format": FORMAT, **_plain(self)}, indent=1, default=_plain)

    def as_tables(self) -> str:
        each = self.specialists.items()
        tables = [
            _table(
                "Specialists on the held-out half of games A",
                [(f"{kind}: {figures.pairing}", figures.seen) for kind, figures in each],
            ),
            _table("Specialists on games B", [(kind, figures.unseen) for kind, figures in each]),
        ]
        for name, result in self.ensemble.items():
            rows = [
                ("combiner", result.combiner),
                ("without its correction", result.uncorrected),
                ("OR logic", result.or_logic),
                (f"combiner at {self.threshold:.3f}, as saved", result.model_threshold),
            ]
            tables.append(_table(_SETS[name], rows))
        return "\n\n".join(tables)


def _table(title: str, results: Sequence[tuple[str, Confusion]]) -> str:
    rows = [["", *(name.replace("_", " ") for name in _RATES)]]
    rows += [[label, *(str(getattr(result, name)) for name in _RATES)] for label, result in results]
    return f"{title}\n{aligned(rows)}"


def _plain(value: object) -> Mapping[str, object]:
    if isinstance(value, Rate):
        return figure_json(value, digits=4)
    if isinstance(value, Confusion):
        return {name: getattr(value, name) for name in _RATES}
    assert is_dataclass(value)
    return {field.name: getattr(value, field.name) for field in fields(value)}
