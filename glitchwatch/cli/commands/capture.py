"""`glitchwatch capture`: the capture agent alone."""

import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import typer

from glitchwatch.cli.options import Build, Duration, Game
from glitchwatch.cli.source import DEFAULT_FPS, Fps, Monitor, Region, Window, choose_source
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable
from glitchwatch.sdk import Client
from glitchwatch.sdk.protocol import DEFAULT_ADDRESS

_PATIENCE_S = 2.0  # before saying that no daemon answers

Connect = Annotated[str, typer.Option("--connect", metavar="ADDRESS", help="The daemon's address.")]


def capture(
    connect: Connect = DEFAULT_ADDRESS,
    monitor: Monitor = None,
    region: Region = None,
    window: Window = None,
    fps: Fps = DEFAULT_FPS,
    game: Game = None,
    build: Build = None,
    duration: Duration = None,
) -> None:
    """Send a window, region or monitor to a `glitchwatch daemon` on the same computer."""
    from glitchwatch.capture.agent import run_agent

    source = choose_source(monitor, region, window)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    try:
        client = Client(connect, game=game, build=build, name=source.name, source="screen")
    except ValueError as error:
        raise GlitchwatchError(f"Cannot connect: {error}.") from None
    _say(f"Capturing {source.name} at up to {fps:g} frames a second. Ctrl-C stops.")
    with client, ThreadPoolExecutor(1) as reporter:
        in_vain = reporter.submit(_report, client, connect, duration, stop)
        try:
            run_agent(source, client, fps, stop, _say)
        finally:
            stop.set()
    if in_vain.result():
        raise GlitchwatchError(
            f"No daemon at {connect} took this stream, so nothing was examined."
            f" Start one with: glitchwatch daemon --listen {connect}"
        )
    _say(f"Stopped. Frames dropped while the daemon was away or behind: {client.dropped}.")


def _report(client: Client, address: str, duration_s: float | None, stop: threading.Event) -> bool:
    """Say each change in how things stand with the daemon, and stop when the time is up.

    Returns whether the time ran out before any daemon had welcomed the stream.
    """
    started_s, said, welcomed = time.monotonic(), "", False
    absent = (
        f"No daemon answers at {address}; still trying."
        f" Start one with: glitchwatch daemon --listen {address}"
    )
    while not stop.wait(0.1):
        elapsed_s = time.monotonic() - started_s
        welcomed |= client.connected
        if refusal := client.refusal:
            line = f"The daemon at {address} refuses: {refusal.rstrip('.')}. Still trying."
        elif client.connected:
            line = f"Connected to the daemon at {address}."
        else:
            line = absent if said or elapsed_s > _PATIENCE_S else ""
        if line != said:
            _say(said := line)
        if duration_s is not None and elapsed_s >= duration_s:
            stop.set()
            return not welcomed
    if not said and not client.connected:
        _say(f"No daemon answered at {address}.")
    return False


def _say(line: str) -> None:
    sys.stderr.write(printable(line) + "\n")  # one write, since two threads speak
