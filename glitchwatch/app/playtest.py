"""One run of `watch`, in a process of its own: the window outlasts a driver that crashes it."""

import multiprocessing
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

from glitchwatch.app.game import GamePresence
from glitchwatch.app.progress import Failure, Line, Phase, Progress, Update
from glitchwatch.app.wording import for_tester
from glitchwatch.capture.screen.desktop import open_desktop
from glitchwatch.capture.screen.geometry import DesktopWindow, Rect
from glitchwatch.capture.source import WindowSource
from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.report.terminal.console import warn
from glitchwatch.system.heap import use_one_heap
from glitchwatch.system.signals import StopRequests

if TYPE_CHECKING:
    from glitchwatch.live.run import LiveRun

MakeRun = Callable[[], "LiveRun"]
"""It is called in the other process, so it must be picklable."""


class Playtest:
    """It starts at once, and ends on `stop`, or when the game closes."""

    def __init__(self, window: DesktopWindow, make_run: MakeRun, fps: float) -> None:
        self.window, self.progress = window, Progress()
        self._desktop = open_desktop()
        self._presence = GamePresence(self._desktop, window)
        context = multiprocessing.get_context("spawn")
        self._updates, updates = context.Pipe(duplex=False)
        go_on, self._go_on = context.Pipe(duplex=False)
        self._process = context.Process(target=_watch, args=[window, make_run, fps, updates, go_on])
        with updates, go_on:
            self._process.start()

    def stop(self) -> None:
        self._go_on.close()

    @property
    def is_stopping(self) -> bool:
        return self._go_on.closed

    def abort(self) -> None:
        """Clips that are not finished are lost."""
        self._process.kill()

    def is_behind(self, area: Rect) -> bool:
        """Whether a window there would cover the game. A minimised game may come back anywhere."""
        placement = self._desktop.locate(self.window.handle)
        return not (placement and placement.area) or bool(placement.area.overlap(area).area)

    def poll(self, wait_s: float = 0.0) -> None:
        """Brings `progress` up to date."""
        if self.progress.phase is Phase.ENDED:
            return
        try:
            while self._updates.poll(wait_s):
                self.progress.apply(self._updates.recv())
        except (EOFError, OSError):
            self._end()
            return
        if not self.is_stopping and self._presence.has_closed():
            self.progress.apply(Line("The game has closed."))
            self.stop()

    def finish(self) -> None:
        """Stops, and waits for the clips."""
        self.stop()
        while self.progress.phase is not Phase.ENDED:
            self.poll(wait_s=1.0)

    def _end(self) -> None:
        self.stop()
        self._process.join()
        self._updates.close()
        self._desktop.close()
        self.progress.phase = Phase.ENDED
        if (code := self._process.exitcode) and not self.progress.failure:
            self.progress.failure = (
                f"Watching stopped by itself (code {code:#x}). The clips saved so far are safe. If"
                " it happens again, update the graphics driver, and report it."
            )


def _watch(
    window: DesktopWindow, make_run: MakeRun, fps: float, updates: Connection, go_on: Connection
) -> None:
    def send(update: Update) -> None:
        with suppress(OSError):  # the window has gone, and the clips still need finishing
            updates.send(update)

    use_one_heap()
    with StopRequests() as stop:
        threading.Thread(target=_stop_when_closed, args=[go_on, stop], daemon=True).start()
        try:
            from glitchwatch.app.view import WindowView
            from glitchwatch.live.capturing import capture_feed

            live = make_run()
            live.view = WindowView(live.daemon, send)
            live.execute(stop, None, capture_feed(WindowSource(window, window.title), fps))
        except Exception as error:  # noqa: BLE001 - the process's boundary
            if not isinstance(error, GlitchwatchError):
                traceback.print_exc()
            warn(text := f"{explain(error)}.")
            send(Failure(for_tester(text)))


def _stop_when_closed(go_on: Connection, stop: StopRequests) -> None:
    """The system closes it too, if the window is killed."""
    with suppress(EOFError, OSError):
        go_on.recv()
    if not stop.count:  # a second request would cut the clips short
        stop.add()
