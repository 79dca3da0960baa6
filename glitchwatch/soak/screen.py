"""Captures the window of one launch, on a thread of its own."""

import threading

from glitchwatch.capture.agent import run_agent
from glitchwatch.capture.screen.game_window import GameWindow
from glitchwatch.core.errors import explain
from glitchwatch.daemon.server import Daemon
from glitchwatch.sdk import Client, SourceStatus

_RETRY_S = 5.0


class ScreenFeed:
    """Starts when it is made. A capture that has failed is tried again."""

    def __init__(self, window: GameWindow, daemon: Daemon, fps: float) -> None:
        self.window = window
        self._daemon, self._fps = daemon, fps
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._feed, name="screen", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._done.set()
        self._thread.join()

    def _feed(self) -> None:
        with Client(self._daemon.address, name=self.window.name, source="screen") as client:
            while not self._done.is_set():
                try:  # the daemon reports each pause, so the agent need not
                    run_agent(self.window, client, self._fps, self._done, _ignore, self._warn)
                except Exception as error:  # noqa: BLE001 - the thread's boundary
                    cause = explain(error)
                    self.window.is_game_at_fault, self.window.problem = False, cause
                    client.set_status(SourceStatus.DOWN, cause)
                    self._warn(f"Capture has failed: {cause}.")
                    self._done.wait(_RETRY_S)

    def _warn(self, text: str) -> None:
        self._daemon.run.warn_once("screen", text)


def _ignore(_: str) -> None:
    pass
