"""`glitchwatch capture`: the capture agent alone."""

import signal
import sys
import threading
import time
from typing import TYPE_CHECKING, Annotated

import typer

from glitchwatch.cli.options import DEFAULT_ADDRESS, Build, Duration, Game
from glitchwatch.cli.source import DEFAULT_FPS, Fps, Monitor, Region, Window, choose_source
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable

if TYPE_CHECKING:
    from glitchwatch.sdk import Client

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
    """Send a window, region or monitor to a daemon that runs elsewhere."""
    from glitchwatch.capture.agent import run_agent
    from glitchwatch.sdk import Client

    source = choose_source(monitor, region, window)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    try:
        client = Client(connect, game=game, build=build, name=source.name, source="screen")
    except ValueError as error:
        raise GlitchwatchError(f"Cannot connect: {error}.") from None
    _say(f"Capturing {source.name} at up to {fps:g} frames a second. Ctrl-C stops.")
    reporter = threading.Thread(target=_report, args=(client, connect, duration, stop), daemon=True)
    with client:
        reporter.start()
        try:
            run_agent(source, client, fps, stop, _say)
        finally:
            stop.set()
            reporter.join()
    _say(f"Stopped. Frames dropped while the daemon was away or behind: {client.dropped}.")


def _report(
    client: "Client", address: str, duration_s: float | None, stop: threading.Event
) -> None:
    """Say each change in how things stand with the daemon, and stop when the time is up."""
    started_s, said = time.monotonic(), ""
    absent = (
        f"No daemon answers at {address}; still trying."
        f" Start one with: glitchwatch daemon --listen {address}"
    )
    while not stop.wait(0.1):
        elapsed_s = time.monotonic() - started_s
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
    if not said and not client.connected:
        _say(f"No daemon answered at {address}.")


def _say(line: str) -> None:
    sys.stderr.write(printable(line) + "\n")  # one write, since two threads speak
