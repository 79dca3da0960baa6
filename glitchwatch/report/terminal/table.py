"""Plain columns for a terminal or a pipe."""

import sys
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from glitchwatch.report.terminal.console import encodable, say

_MAX_COLUMN_WIDTH = 32


def print_columns(rows: Sequence[Sequence[str]]) -> None:
    """The last column is never cut, so that it can be copied."""
    table = [[encodable(cell, sys.stdout.encoding) for cell in row] for row in rows]
    widths = [
        min(_MAX_COLUMN_WIDTH, max(map(cell_len, column))) for column in zip(*table, strict=True)
    ]
    for *cells, last in table:
        say("  ".join([*map(set_cell_size, cells, widths), last]))
