"""An --out folder with incidents of chosen issues."""

import json
from datetime import datetime, timedelta
from pathlib import Path

from glitchwatch.issues import find_issue
from glitchwatch.store.folders import Store

BUG = "0badc0de"
NAMES = "clip.mp4", "marked.jpg", "frame.png", "before.jpg"

_RECORD = json.loads((Path(__file__).parents[2] / "store" / "incident-1.json").read_text())


class Folder:
    def __init__(self, out):
        self.out, self.store, self._count = out, Store(out), 0

    def add(self, issue=BUG, files=NAMES, **changes):
        """Gives the incident's folder. Each file holds its own name and its incident's."""
        self._count += 1
        time = datetime.fromisoformat(_RECORD["wall_time"]) + timedelta(minutes=self._count)
        id_ = f"{time:%Y%m%d-%H%M%S}-{self._count:08x}"
        folder = self.out / "incidents" / id_
        folder.mkdir(parents=True)
        record = {**_RECORD, "id": id_, "issue": issue, "wall_time": time.isoformat(), **changes}
        (folder / "incident.json").write_text(json.dumps(record))
        for name in files:
            (folder / name).write_bytes(f"{id_} {name}".encode() * (50 if "clip" in name else 1))
        return folder

    def issue(self, id_=BUG):
        return find_issue(self.store, id_)

    def contents(self):
        files = (path for path in self.out.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files if path.name != "index.sqlite"}
