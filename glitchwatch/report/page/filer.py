"""Files an issue for the page: to a tracker, or as a zip that the browser downloads."""

import threading
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import find_issue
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

    def file(self, id_: str, to: str) -> dict[str, Any]:
        if not (destination := self._destinations.get(to)):
            raise GlitchwatchError(f"Choose one of {', '.join(self._destinations)}.")
        destination.check()
        with self._lock:  # read again, since `glitchwatch file` may have filed it meanwhile
            filed = file_issue(self._store, find_issue(self._store, id_), destination, warn)
        if filed.path:
            path = Path(filed.path)
            self.zips[path.name] = path
            return {"text": "The zip is ready:", "key": path.name, "download": f"zips/{path.name}"}
        text = without_secrets(" ".join([filed.message, *filed.notes]))
        problem = filed.problem and without_secrets(filed.problem)
        return {"text": text, "key": filed.key, "url": filed.url, "problem": problem}

    def close(self) -> None:
        self._folder.cleanup()
