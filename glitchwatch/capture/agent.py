"""Sends a screen or a card to the daemon, and tells it why whenever there is nothing to send."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from glitchwatch.capture.camera import Camera, ScreenCamera
from glitchwatch.capture.cards.devices import CardSource
from glitchwatch.capture.screen.backends import CaptureDown, Screen
from glitchwatch.capture.screen.follow import OutOfView, Settling
from glitchwatch.capture.screen.game_window import GameWindow
from glitchwatch.capture.source import SharedSource, Source
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable
from glitchwatch.sdk import Client, SourceStatus

STUCK_S = 1.0  # a grab that takes longer is an outage, and must not pass for a frozen game
_STARTING_S = 5.0  # the same while there is an outage anyway: a card takes seconds to open
_RETRY_S = 0.5
_FIRST_TRIES = 6  # a source that has never worked is an error, not an outage
_POLL_S = 0.1
_SLOT_WAIT_S, _SLOT_POLL_S = 0.2, 0.005
_NO_SIGNAL = "the card sends no picture; check that the console is on, and its HDCP off"

Say = Callable[[str], None]


def run_agent(
    source: Source,
    client: Client,
    fps: float,
    stop: threading.Event,
    say: Say,
    warn: Say | None = None,
) -> None:
    """Capture until `stop` is set. Raises GlitchwatchError if capture cannot go on.

    Make the client with `source="screen"`. `say` gets lines for the user, from any thread;
    so does `warn`, if given, for those that bear on the whole run.
    """
    agent = _Agent(source, client, fps, _safely(say), _safely(warn or say))
    # A grab can block without limit, so it gets a thread that can be watched and left behind.
    thread = threading.Thread(target=agent.run, name="glitchwatch-capture", daemon=True)
    thread.start()
    try:
        while thread.is_alive() and not stop.is_set():
            thread.join(_POLL_S)
            agent.report_if_stuck()
    finally:
        agent.stop()
        thread.join(STUCK_S)
    if isinstance(agent.failure, GlitchwatchError):
        raise GlitchwatchError(str(agent.failure))
    if agent.failure is not None:
        cause = f"{type(agent.failure).__name__}: {agent.failure}"
        raise GlitchwatchError(f"Capture of {source.name} failed. {cause}") from agent.failure


def _safely(say: Say) -> Say:
    return lambda line: say(printable(line))


@contextmanager
def _open_camera(
    source: Source, client: Client, fps: float, warn: Say, is_stopped: Callable[[], bool]
) -> Iterator[Camera]:
    if isinstance(source, CardSource):
        from glitchwatch.capture.cards.camera import CardCamera  # FFmpeg is slow to load

        with closing(CardCamera(source, fps)) as camera:
            yield camera
    elif isinstance(source, SharedSource):
        from glitchwatch.capture.screen.wayland.camera import ShareCamera  # only Linux has D-Bus

        with closing(ShareCamera(source.share, fps, source.region)) as shared:
            yield shared
    elif isinstance(source, GameWindow) and source.sharing:
        from glitchwatch.capture.screen.wayland.game import open_game_camera

        with open_game_camera(source, source.sharing, fps, warn, is_stopped) as of_game:
            yield of_game
    else:
        with closing(Screen(warn, client.shared_memory)) as screen, source.locator() as locate:
            yield ScreenCamera(screen, locate)


class _Agent:
    def __init__(self, source: Source, client: Client, fps: float, say: Say, warn: Say) -> None:
        self.failure: Exception | None = None
        self._source = source
        self._client = client
        self._fps = fps
        self._say, self._warn = say, warn
        self._is_card = isinstance(source, CardSource)
        self._timeout_s = _STARTING_S
        self._lock = threading.Lock()  # orders the two threads' reports
        self._stopped = False
        self._busy_since_s: float | None = None
        self._first_tries_left: int | None = _FIRST_TRIES  # None once capture has worked
        self._said = ""

    def stop(self) -> None:
        with self._lock:
            self._stopped = True

    def run(self) -> None:
        try:
            self._client.set_status(SourceStatus.DOWN, "capture is starting")
            settings = self._source, self._client, self._fps, self._warn
            with _open_camera(*settings, lambda: self._stopped) as camera:
                due_s = time.perf_counter()
                while not self._stopped:
                    pause_s = self._step(camera)
                    due_s = max(due_s + pause_s, time.perf_counter())  # no burst to catch up
                    self._sleep_until(due_s)
        except Exception as error:  # noqa: BLE001 - run_agent raises it in the caller's thread
            with self._lock:
                if not self._stopped:
                    self.failure = error
                    self._client.set_status(SourceStatus.DOWN, str(error))

    def report_if_stuck(self) -> None:
        with self._lock:
            if (
                self._busy_since_s is not None
                and time.perf_counter() - self._busy_since_s > self._timeout_s
            ):
                cause = _NO_SIGNAL if self._is_card else "the screen is not answering"
                self._report(SourceStatus.DOWN, cause)

    def _step(self, camera: Camera) -> float:
        """Capture one frame, and give the time until the next."""
        if not self._is_card:
            self._await_slot()
        self._busy_since_s = time.perf_counter()
        try:
            self._capture(camera)
        except OutOfView as reason:
            self._pause(SourceStatus.HIDDEN, reason)
            return _POLL_S
        except CaptureDown as error:
            if self._first_tries_left is not None:
                self._first_tries_left -= 1
                if not self._first_tries_left:
                    raise
            self._pause(SourceStatus.DOWN, error)
            return _RETRY_S if self._is_card or self._first_tries_left else _POLL_S
        if self._is_card:  # it sets the pace
            return 0.0
        if not self._client.connected:  # spare the game the cost of frames that nobody takes
            self._client.wait_connected(_RETRY_S)
        return 1 / self._fps

    def _await_slot(self) -> None:
        """A grab costs the game. After a while one is dropped anyway, or it would seem frozen."""
        until_s = time.perf_counter() + _SLOT_WAIT_S
        while (memory := self._client.shared_memory()) and memory.is_full:
            if time.perf_counter() >= until_s:
                return
            time.sleep(_SLOT_POLL_S)

    def _capture(self, camera: Camera) -> None:
        shot = camera.take(wanted=self._client.connected)
        self._first_tries_left = None
        with self._lock:
            self._busy_since_s = None
            self._report(SourceStatus.LIVE, "")
            if shot and not self._stopped:
                self._client.send(
                    shot.pixels,
                    pixel_format=shot.pixel_format,
                    time_ns=shot.time_ns,
                    copy=self._is_card,  # a card's picture may lie in its driver's memory
                )

    def _pause(self, status: SourceStatus, reason: Exception) -> None:
        with self._lock:
            self._busy_since_s = None
            self._report(status, str(reason), quietly=isinstance(reason, Settling))

    def _report(self, status: SourceStatus, detail: str, quietly: bool = False) -> None:
        if self._stopped:
            return
        self._client.set_status(status, detail)
        self._timeout_s = STUCK_S if status is SourceStatus.LIVE else _STARTING_S
        if detail != self._said and not quietly:
            self._said = detail
            state = "paused" if status is SourceStatus.HIDDEN else "down"
            self._say(
                f"Capture is {state}: {detail.rstrip('.')}." if detail else "Capturing again."
            )

    def _sleep_until(self, due_s: float) -> None:
        # On Windows, time.sleep is precise and Event.wait is rounded up to 16 ms.
        while not self._stopped and (left_s := due_s - time.perf_counter()) > 0:
            time.sleep(min(left_s, _POLL_S))
