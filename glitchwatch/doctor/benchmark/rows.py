"""The rows that any installation can measure."""

from glitchwatch.doctor.benchmark.agent import agent_row
from glitchwatch.doctor.benchmark.figures import Row
from glitchwatch.doctor.benchmark.live import daemon_row, start_row
from glitchwatch.doctor.benchmark.scanning import scan_row

ROWS: dict[str, Row] = {
    "start": start_row,
    "daemon": daemon_row,
    "scan": scan_row,
    "agent": agent_row,
}
