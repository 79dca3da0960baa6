"""Opens the triage page and the output folder."""

import os
import subprocess
import sys
import threading
import webbrowser
from contextlib import ExitStack
from pathlib import Path


class Results:
    """Its pages are served until it is closed."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self._servers = ExitStack()
        self._addresses: dict[str | None, str] = {}

    def open_page(self, run_id: str | None) -> str:
        """Of one run, or of all. Gives its address."""
        from glitchwatch.report.filing import destinations
        from glitchwatch.report.page.contents import Scope
        from glitchwatch.report.page.server import serving
        from glitchwatch.store.folders import Store

        if run_id not in self._addresses:
            server = serving(Store(self.out), Scope({run_id} if run_id else None), destinations())
            self._addresses[run_id] = self._servers.enter_context(server)
        address = self._addresses[run_id]
        # It may not return until the browser is closed.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        return address

    def open_folder(self) -> None:
        self.out.mkdir(parents=True, exist_ok=True)
        if sys.platform == "win32":
            os.startfile(self.out)
        else:
            subprocess.Popen(["open" if sys.platform == "darwin" else "xdg-open", self.out])

    def close(self) -> None:
        self._servers.close()
