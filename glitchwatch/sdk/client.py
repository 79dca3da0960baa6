"""Sends a game's frames to the daemon."""

import logging
import os
import platform
import weakref
from collections.abc import Mapping
from typing import Any, Self

from glitchwatch import __version__
from glitchwatch.sdk.layout import describe
from glitchwatch.sdk.link import Link, NoLink
from glitchwatch.sdk.memory import Memory
from glitchwatch.sdk.outbox import Outbox
from glitchwatch.sdk.protocol import (
    DEFAULT_ADDRESS,
    GAME_STATE,
    GAME_STATES,
    MAX_REPORT_LENGTH,
    REPORT_SEVERITIES,
    Hello,
    PixelFormat,
    SourceStatus,
)


class Client:
    """One stream of frames. Any thread may call any method.

    An absent, slow or refusing daemon never blocks a call or raises: frames are dropped and
    counted. Wrong arguments raise ValueError or TypeError, whether or not a daemon is there.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        game: str | None = None,
        build: str | None = None,
        name: str | None = None,
        source: str = "engine",
        system: Mapping[str, Any] | None = None,
    ) -> None:
        self._outbox = Outbox()
        hello = Hello(
            self._outbox.stream_id,
            game=_text(game),
            build=_text(build),
            name=_text(name),
            source=_text(source),
            sdk=f"python {__version__}",
            system={"os": f"{platform.system()} {platform.release()}", **(system or {})},
        )
        self._link = _open_link(address, hello, self._outbox)
        # This also runs when the client is collected, and when the interpreter exits.
        self._finalize = weakref.finalize(self, self._link.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def connected(self) -> bool:
        """Whether a daemon has welcomed this stream."""
        return self._link.welcomed.is_set()

    @property
    def dropped(self) -> int:
        """Frames given to `send` and dropped here, because the daemon was absent or behind."""
        return self._outbox.dropped

    @property
    def refusal(self) -> str | None:
        """Why the daemon has refused this stream or one of its messages, if it has."""
        return self._link.refusal

    @property
    def shares_memory(self) -> bool:
        """Whether frames go through shared memory. The first few always go through the socket."""
        return self.shared_memory() is not None

    def shared_memory(self) -> Memory | None:
        """For the capture agent. A slot that it fills and sends with `copy=False` is not copied."""
        return self._outbox.sharing.memory

    def wait_connected(self, timeout_s: float) -> bool:
        """Block until `connected`, for scripts and tests. A game has no need to."""
        return self._link.welcomed.wait(timeout_s)

    def wants_frame(self) -> bool:
        """Ask before a costly read-back. If False, the frame counts as dropped: do not send it."""
        return self._outbox.wants_frame()

    def send(
        self,
        pixels: Any,
        *,
        pixel_format: PixelFormat | str | None = None,
        width: int | None = None,
        height: int | None = None,
        stride: int | None = None,
        bottom_up: bool = False,
        time_ns: int | None = None,
        copy: bool = True,
    ) -> bool:
        """Copy one frame and return at once: True if it was taken, False if dropped.

        `pixels` is a uint8 array of height x width x 3 (RGB) or 4 (RGBA), a float16 RGBA array
        of linear light, or any buffer with `width` and `height`. `stride` is a buffer's bytes per
        row. `time_ns` is the time of capture on a clock of the caller's: give it for every frame
        or for none. `copy=False` hands `pixels` over instead: never write to it again.
        """
        layout = describe(pixels, pixel_format, width, height, stride)
        time_ns = None if time_ns is None else int(time_ns)
        taken = self._outbox.put_frame(pixels, layout, bool(bottom_up), time_ns, copy)
        if taken:
            self._link.wake()
        return taken

    def set_context(self, values: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        """Describe the frames from now on. Other keys keep their values; None removes a key."""
        if self._outbox.update_context({**(values or {}), **more}):
            self._link.wake()

    def set_state(self, state: str) -> None:
        """Say what the game is doing: "loading", "menu", "cutscene", "paused" or "playing"."""
        if state not in GAME_STATES:
            raise ValueError(f"the state is {state!r}; it must be one of {', '.join(GAME_STATES)}")
        self.set_context({GAME_STATE: None if state == "playing" else state})

    def mark(self, name: str, /, **data: Any) -> None:
        """Note that something happened now, such as a checkpoint or a change of settings."""
        self._outbox.put_marker(str(name), data)
        self._link.wake()

    def report(self, title: str, severity: str = "medium") -> None:
        """Raise an incident, with a clip of this moment. Reports with one title are one issue.

        `severity` is "low", "medium", "high" or "critical". This is called when the game is
        already in trouble, so it refuses nothing: any other severity counts as "medium".
        """
        level = str(severity).lower()
        level = level if level in REPORT_SEVERITIES else "medium"
        if self._outbox.put_report(_text(title)[:MAX_REPORT_LENGTH], level):
            self._link.wake()

    def set_status(self, status: SourceStatus | str, detail: str = "") -> None:
        """Say why frames have stopped ("hidden" or "down"), so it is no freeze; then "live"."""
        if self._outbox.put_status(SourceStatus(status), str(detail)):
            self._link.wake()

    def close(self) -> None:
        """Send what is waiting and a goodbye. Returns in under half a second regardless."""
        self._finalize()


def _open_link(address: str | None, hello: Hello, outbox: Outbox) -> Link | NoLink:
    if address is not None:
        return Link(address, hello, outbox)
    address = os.environ.get("GLITCHWATCH_ADDRESS") or DEFAULT_ADDRESS
    if address == "off":
        return NoLink(outbox, None)
    try:
        return Link(address, hello, outbox)
    except ValueError as error:  # the tester's mistake, which must not end the game
        logging.getLogger(__name__).error("GLITCHWATCH_ADDRESS: %s", error)
        return NoLink(outbox, str(error))


def _text(value: object) -> str:
    return "" if value is None else str(value)
