"""Measures glitchwatch against its targets, each row beside its baseline. Use a quiet machine.

Exits 1 if a target is missed, and 2 if a row cannot be measured.
"""

import argparse
import compileall
import importlib
import json
import os
import platform
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import glitchwatch
from glitchwatch.cli.options import parse_duration
from glitchwatch.doctor.benchmark.figures import Bench, measure, show
from glitchwatch.doctor.benchmark.rows import ROWS
from glitchwatch.report.terminal.console import say


@dataclass(frozen=True, slots=True)
class Workbench(Bench):
    corpus: Path | None = None
    duration_s: float = 0.0
    kills: int | None = None
    out: Path | None = None


def row_in(module, function="figures"):
    """Imported late, so that what one row needs is not needed by all."""
    return lambda bench: getattr(importlib.import_module(f"benchmarks.{module}"), function)(bench)


USUAL = {
    **ROWS,
    "agent": row_in("screen", "agent"),
    "baseline": row_in("baseline"),
    "ensemble": row_in("ensemble"),
    "game": row_in("screen", "game"),
    "length": row_in("growth", "length"),
    "jobs": row_in("growth", "jobs"),
    "streams": row_in("growth", "streams"),
    "stored": row_in("growth", "stored"),
    "report": row_in("report"),
    "send": row_in("send"),
    "send_c": row_in("send_c"),
    "hooks": row_in("engine_hooks"),
    "direct3d": row_in("direct3d"),
    "glitchify": row_in("glitchify"),
}
ON_REQUEST = {name: row_in(name) for name in ("endurance", "kills", "soak", "compression", "gpu")}


def parse_arguments():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    names = f"{', '.join(USUAL)} (the default is all of those); {', '.join(ON_REQUEST)}"
    parser.add_argument("rows", nargs="*", metavar="ROW", help=names)
    parser.add_argument("--short", action="store_true", help="only show that the rows work")
    parser.add_argument("--json", action="store_true", help="print one object a line")
    parser.add_argument("--save", type=Path, metavar="FILE", help="also write the JSON here")
    parser.add_argument("--duration", type=parse_duration, help="of endurance or soak, such as 1h")
    parser.add_argument("--out", type=Path, metavar="DIR", help="a new folder, to keep soak's")
    parser.add_argument("--kills", type=int, metavar="N", help="for kills; the default is 100")
    parser.add_argument("--corpus", type=Path, help="for compression")
    parser.add_argument("--model", default="default")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - {*USUAL, *ON_REQUEST}:
        parser.error(f"there is no row {', '.join(sorted(unknown))}. Choose from {names}.")
    return arguments


def main():
    arguments = parse_arguments()
    # As pip does for users. A checkout that is never compiled starts most of a second later.
    compileall.compile_dir(Path(glitchwatch.__file__).parent, quiet=2)
    rows = {name: (USUAL | ON_REQUEST)[name] for name in arguments.rows} or USUAL
    duration_s = arguments.duration or (20 if arguments.short else 300)
    machine = {"system": platform.platform(), "cores": os.cpu_count(), "short": arguments.short}
    machine["load"] = round(os.getloadavg()[0], 2) if hasattr(os, "getloadavg") else None
    say(", ".join(f"{name}: {value}" for name, value in machine.items()), sys.stderr)
    with TemporaryDirectory(prefix="glitchwatch-") as scratch:
        given = arguments.short, arguments.model, arguments.device, arguments.corpus, duration_s
        bench = Workbench(Path(scratch), *given, arguments.kills, arguments.out)
        outcomes = show(measure(rows, bench), arguments.json)
    if arguments.save:
        lines = [machine, *(outcome.to_fields() for outcome in outcomes)]
        arguments.save.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    if any(outcome.error for outcome in outcomes):
        return 2
    return int(any(outcome.figure.met is False for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
