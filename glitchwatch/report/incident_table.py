"""The table that `glitchwatch incidents` prints. Folders are never cut, so they can be copied."""

import sys
from collections.abc import Sequence
from pathlib import Path

from rich.cells import cell_len, set_cell_size

from glitchwatch.report import wording
from glitchwatch.report.terminal import encodable, say
from glitchwatch.store.folders import Pending
from glitchwatch.store.index import Saved
from glitchwatch.store.record import IncidentRecord

_HEADINGS = "Kind", "Severity", "Score", "Start", "Length", "Game, build", "Folder"
_WIDEST = 32


def print_table(out: Path, saved: Sequence[Saved], pending: Sequence[Pending]) -> None:
    done = {item.record.id for item in saved}
    rows = [_row(item) for item in saved]
    rows += [
        (item.kind, "", "", "", "", _labels(item), "pending")
        for item in pending
        if item.id not in done
    ]
    if not rows:
        say(f"No incidents in {out}.")
        return
    table = [[encodable(cell, sys.stdout.encoding) for cell in row] for row in [_HEADINGS, *rows]]
    widths = [min(_WIDEST, max(map(cell_len, column))) for column in zip(*table, strict=True)]
    for *cells, folder in table:
        say("  ".join([*map(set_cell_size, cells, widths), folder]))
    say(f"{wording.count(len(saved), 'incident')} in {out / 'incidents'}")


def _row(saved: Saved) -> tuple[str, ...]:
    record = saved.record
    times = "", ""
    if record.source.type != "screenshot":
        length = f"{record.end_s - record.start_s:.1f} s{'+' if record.ongoing else ''}"
        times = wording.clock(record.start_s), length
    rating = record.severity or "-", f"{record.score:.2f}"
    return record.kind, *rating, *times, _labels(record), saved.folder.name


def _labels(facts: IncidentRecord | Pending) -> str:
    return ", ".join(label for label in (facts.game, facts.build) if label) or "-"
