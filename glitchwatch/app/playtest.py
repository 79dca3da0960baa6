"""One run of `watch`, on a thread beside the window's."""

import threading
import traceback
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING

from glitchwatch.app.game import GamePresence, program_name
from glitchwatch.app.progress import Phase, Progress
from glitchwatch.capture.screen.desktop import open_desktop
from glitchwatch.capture.screen.geometry import DesktopWindow
from glitchwatch.capture.source import WindowSource
from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.system.signals import StopRequests

if TYPE_CHECKING:
    from glitchwatch.live.run import LiveRun

MakeRun = Callable[[str | None, bool], "LiveRun"]
"""From the program's name, and whether to make sounds."""

_PRESENCE_POLL_S = 0.5


class Playtest:
    """It starts at once, and ends on `stop` or when the game closes."""

    def __init__(self, window: DesktopWindow, make_run: MakeRun, fps: float, sound: bool) -> None:
        self.window, self.progress = window, Progress()
        self._stop, self._ended = StopRequests(), threading.Event()
        self._thread = threading.Thread(target=self._run, args=[make_run, fps, sound])
        self._thread.start()

    def stop(self) -> None:
        if not self._stop.count:  # a second request would cut the clips short
            self._stop.add()

    def join(self) -> None:
        self._thread.join()

    def _run(self, make_run: MakeRun, fps: float, sound: bool) -> None:
        try:
            # Slow to import, so the window opens first.
            from glitchwatch.app.view import WindowView
            from glitchwatch.live.capturing import capture_feed

            live = make_run(program_name(self.window), sound)
            live.view = WindowView(live.daemon, self.progress)
            threading.Thread(target=self._stop_with_the_game, daemon=True).start()
            source = WindowSource(self.window, self.window.title)
            live.execute(self._stop, None, capture_feed(source, fps))
        except Exception as error:  # noqa: BLE001 - the thread's boundary
            if not isinstance(error, GlitchwatchError):
                traceback.print_exc()
            self.progress.failure = f"{explain(error)}."
        finally:
            self._ended.set()
            self.progress.phase = Phase.ENDED

    def _stop_with_the_game(self) -> None:
        try:
            with closing(open_desktop()) as desktop:
                presence = GamePresence(desktop, self.window)
                while not self._ended.wait(_PRESENCE_POLL_S):
                    if presence.has_closed():
                        self.progress.add("The game has closed.")
                        return self.stop()
        except Exception as error:  # noqa: BLE001 - the thread's boundary
            self.progress.add(f"Click Stop when you have finished: {explain(error)}.", True)
