"""The rows that any installation can measure."""

from glitchwatch.cli.benchmark.agent import agent_row
from glitchwatch.cli.benchmark.figures import Row
from glitchwatch.cli.benchmark.live import daemon_row, start_row
from glitchwatch.cli.benchmark.scanning import scan_row

ROWS: dict[str, Row] = {
    "start": start_row,
    "daemon": daemon_row,
    "scan": scan_row,
    "agent": agent_row,
}
