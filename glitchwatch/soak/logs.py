"""Where a soak keeps the output of its game and driver."""

import re
import shutil
from pathlib import Path

RUNS_KEPT = 10

_RUN_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{8}")


def make_log_folder(out: Path, run_id: str) -> Path:
    """Removes the oldest runs' logs. Each crash keeps the end of its log in its incident."""
    folder = out / "logs" / run_id
    folder.mkdir(parents=True, exist_ok=True)
    earlier = [path for path in folder.parent.iterdir() if _RUN_ID.fullmatch(path.name)]
    for path in sorted(set(earlier) - {folder}, reverse=True)[RUNS_KEPT - 1 :]:
        shutil.rmtree(path, ignore_errors=True)
    return folder
