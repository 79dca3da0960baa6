"""What a benchmark is given, what it gives, and how that is shown."""

import json
import signal
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from glitchwatch.core.errors import explain
from glitchwatch.report.terminal.console import say, say_json

MB = 1_000_000


@dataclass(frozen=True, slots=True)
class Bench:
    scratch: Path
    short: bool = False  # enough to show that a row works, but not to quote it
    model: str = "default"
    device: str = "auto"

    @property
    def model_flags(self) -> list[str]:
        return ["--model", self.model, "--device", self.device]

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))


@dataclass(frozen=True, slots=True)
class Figure:
    measure: str
    value: float
    unit: str
    baseline: str | None = None
    baseline_value: float | None = None  # in the same unit, from the same run
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self) -> bool | None:
        """None with no target."""
        if self.at_most is not None:
            return bool(self.value <= self.at_most)
        return None if self.at_least is None else bool(self.value >= self.at_least)

    @property
    def ratio(self) -> float | None:
        return self.value / self.baseline_value if self.baseline_value else None


Row = Callable[[Bench], Iterable[Figure]]


@dataclass(frozen=True, slots=True)
class Outcome:
    row: str
    figure: Figure | None
    error: str | None = None  # why the row could not be measured

    def to_fields(self) -> dict[str, Any]:
        if (figure := self.figure) is None:
            return {"row": self.row, "error": self.error}
        fields = {"row": self.row, **asdict(figure), "ratio": figure.ratio, "met": figure.met}
        return dict(json.loads(json.dumps(fields, default=float)))  # NumPy's numbers


def measure(rows: Mapping[str, Row], bench: Bench) -> Iterator[Outcome]:
    for name, row in rows.items():
        try:
            for figure in row(bench):
                yield Outcome(name, figure)
        except Exception as error:  # noqa: BLE001 - the other rows are still worth having
            yield Outcome(name, None, f"{explain(error)}.")


def show(outcomes: Iterable[Outcome], as_json: bool) -> list[Outcome]:
    """Prints each as it comes, since a row takes a while."""
    if not as_json:
        say(_columns("row", "measure", "figure", "target", "baseline"))
    shown = []
    # As Ctrl-C does, so that the measured processes are ended too.
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for outcome in outcomes:
            shown.append(outcome)
            say_json(outcome.to_fields()) if as_json else say(_line(outcome))
    finally:
        signal.signal(signal.SIGTERM, usual)
    return shown


def _line(outcome: Outcome) -> str:
    if (figure := outcome.figure) is None:
        return f"{outcome.row:12}not measured: {outcome.error}"
    target = baseline = ""
    if figure.met is not None:
        bound = f"<= {_number(figure.at_most)}" if figure.at_least is None else ""
        target = f"{bound or f'>= {_number(figure.at_least)}'} {'met' if figure.met else 'MISSED'}"
    if figure.baseline:
        ratio = "" if figure.ratio is None else f" (x{figure.ratio:.2f})"
        baseline = f"{figure.baseline}: {_number(figure.baseline_value)}{ratio}"
    value = f"{_number(figure.value)} {figure.unit}"
    return _columns(outcome.row, figure.measure, value, target, baseline)


def _number(value: Any) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _columns(row: str, what: str, value: str, target: str, baseline: str) -> str:
    return f"{row:11} {what:39} {value:15} {target:16} {baseline}".rstrip()
