"""Files an issue for the page: to a tracker, or as a zip that the browser downloads."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import find_issue
from glitchwatch.issues.filings import choose_best, record_export
from glitchwatch.issues.splitting import find_incident
from glitchwatch.report.filing import Destination, destinations, file_issue
from glitchwatch.report.filing.privacy import without_secrets
from glitchwatch.report.terminal.console import warn
from glitchwatch.store.folders import Store


class Filer:
    def __init__(self, store: Store, trackers: Sequence[Destination]) -> None:
        self._store = store
        self._folder = TemporaryDirectory(prefix="glitchwatch-", ignore_cleanup_errors=True)
        zips = destinations(zip_to=Path(self._folder.name))
        self._destinations = {one.name: one for one in (*trackers, *zips)}
        self._lock = threading.Lock()  # two tabs must not make two tickets
        self.zips: dict[str, Path] = {}  # by name

    def choices(self) -> list[dict[str, str]]:
        return [
            {"name": name, "label": "A zip with Markdown" if name == "zip" else one.label}
            for name, one in self._destinations.items()
        ]

    def file(self, id_: str, to: str, incident: str | None = None) -> dict[str, Any]:
        """It shows that `incident`, or else the issue's best."""
        if not (destination := self._destinations.get(to)):
            raise GlitchwatchError(f"Choose one of {', '.join(self._destinations)}.")
        destination.check()
        with self._lock:  # read again, since `glitchwatch file` may have filed it meanwhile
            issue = find_issue(self._store, id_)
            shown = find_incident(issue, incident) if incident else issue.best
            if to != "zip" and shown is not issue.best:  # later comments attach the same files
                choose_best(self._store, issue, shown)
            filed = file_issue(self._store, replace(issue, best=shown), destination, warn)
        if filed.path:
            with suppress(GlitchwatchError):  # a folder that is read-only still gives its zip
                record_export(self._store, issue, shown)
            path = Path(filed.path)
            self.zips[path.name] = path
            return {"text": "The zip is ready:", "key": path.name, "download": f"zips/{path.name}"}
        text = without_secrets(" ".join([filed.message, *filed.notes]))
        problem = filed.problem and without_secrets(filed.problem)
        return {"text": text, "key": filed.key, "url": filed.url, "problem": problem}

    def close(self) -> None:
        self._folder.cleanup()
