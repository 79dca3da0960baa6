"""What the `glitchify` command prints while it paints."""

import json
import sys
from collections import Counter
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable
from glitchwatch.glitchify.batch import manifest
from glitchwatch.glitchify.batch.manifest import Entry
from glitchwatch.glitchify.batch.options import PaintOptions
from glitchwatch.glitchify.batch.run import Unreadable, paint_files


def paint_and_print(paths: list[Path], out: Path, options: PaintOptions, as_json: bool) -> None:
    counts: Counter[str] = Counter()
    with Progress(
        console=Console(stderr=True),
        transient=True,
        disable=as_json or not sys.stderr.isatty(),
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task("Painting", total=1)
        sheet = paint_files(
            paths,
            out,
            options,
            on_result=lambda outcome: counts.update(_show(outcome, out, as_json)),
            on_progress=lambda share: bar.update(task, completed=share),
        )
    if counts["files"] and not as_json:
        print(printable(f"Manifest: {out / manifest.NAME}"))
        if sheet:
            print(printable(f"Contact sheet: {sheet}"))
    if counts["unreadable"]:
        raise GlitchwatchError(f"{counts['unreadable']} of the inputs could not be read in full.")


def _show(outcome: Entry | Unreadable, out: Path, as_json: bool) -> Counter[str]:
    if outcome.error:
        print(printable(outcome.error), file=sys.stderr)
    if isinstance(outcome, Unreadable):
        if as_json:
            print(json.dumps({"source": str(outcome.source), "error": outcome.error}))
        return Counter(unreadable=1)
    for warning in outcome.warnings:
        print(printable(f"{outcome.source}: {warning}"), file=sys.stderr)
    summary = printable(f"{out / outcome.path}: {_summary(outcome)}")
    print(outcome.to_json() if as_json else summary, flush=True)
    return Counter(files=1, unreadable=int(outcome.error is not None))


def _summary(entry: Entry, limit: int = 6) -> str:
    names = [
        label.kind + (f" at {label.start_s:.2f} s" if entry.path.endswith(".mp4") else "")
        for label in entry.glitches
    ]
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more or "no glitch"
