"""Plays the bundled footage through the SDK as a game would, painting glitches on the way."""

import threading
import time
from dataclasses import dataclass
from pathlib import Path

from glitchwatch.capture.files.search import Video
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import NS_PER_S, Frame, Pixels
from glitchwatch.daemon.server import Daemon
from glitchwatch.glitchify import paint
from glitchwatch.sdk import Client

FOOTAGE = Path(__file__).parent / "footage" / "freedoom.mp4"


@dataclass(frozen=True, slots=True)
class Staged:
    kind: str
    frames: range  # at 30 a second
    seed: int


GLITCHES = (
    Staged("missing_texture", range(66, 84), 3),
    Staged("line_pixelation", range(150, 168), 6),
    Staged("shader", range(234, 252), 1),
    Staged("texture_garbage", range(320, 321), 2),  # one frame, and between two samples
)

_TIMEOUT_S = 60.0
_POLL_S = 0.02
_LATE_S = 10.0  # beyond this, two frames in three are left out so that the demo ends soon
_MAX_IN_FLIGHT = 3
_MAX_WAITING = 6  # below the size at which the daemon's queues drop


def play(daemon: Daemon, stop: threading.Event) -> None:
    """In real time or, on a machine that cannot manage that, as fast as the daemon keeps up."""
    client = Client(daemon.address, game="Freedoom", build="demo")
    with client, Video(FOOTAGE) as video:
        if not client.wait_connected(_TIMEOUT_S):
            raise GlitchwatchError(
                f"The demo cannot reach its own daemon at {daemon.address}. "
                "Let Python make loopback connections in the firewall."
            )
        client.set_context(wad="freedoom2.wad", playing="DEMO2")
        client.mark("footage started")
        started_s, sent = time.monotonic(), 0
        anchors: dict[Staged, Pixels] = {}
        for frame in video.frames():
            due_s = started_s + frame.time_ns / NS_PER_S
            if time.monotonic() - due_s > _LATE_S and _is_dispensable(frame):
                continue
            pixels = _painted(frame, anchors)
            if stop.wait(max(0.0, due_s - time.monotonic())):
                return
            _await_daemon(daemon, stop, sent - _MAX_IN_FLIGHT)
            sent += client.send(pixels, time_ns=frame.time_ns)
        _await_daemon(daemon, stop, sent)


def _is_dispensable(frame: Frame) -> bool:
    return frame.sequence % 3 > 0 and all(frame.sequence != g.frames[0] for g in GLITCHES)


def _painted(frame: Frame, anchors: dict[Staged, Pixels]) -> Pixels:
    """Each glitch keeps the outline that it had on its first frame, or it would flicker."""
    for glitch in GLITCHES:
        if frame.sequence in glitch.frames:
            pixels = frame.rgb()
            anchor = anchors.setdefault(glitch, pixels)
            return paint(pixels, glitch.kind, glitch.seed, severity=1.0, anchor=anchor).pixels
    return frame.rgb()


def _await_daemon(daemon: Daemon, stop: threading.Event, frames: int) -> None:
    deadline_s = time.monotonic() + _TIMEOUT_S
    while any(s.account.frames < frames or s.waiting > _MAX_WAITING for s in daemon.status()):
        if stop.wait(_POLL_S):
            return
        if time.monotonic() > deadline_s:
            raise GlitchwatchError("The demo's daemon has stalled. Run `glitchwatch doctor`.")
