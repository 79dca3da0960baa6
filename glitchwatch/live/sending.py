"""What `capture` does: sends a screen, or relays hooks, and reports on the connection."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable
from glitchwatch.daemon.listener import ANY_FREE_PORT, endpoint, loopback_endpoint
from glitchwatch.daemon.relay import Relay
from glitchwatch.sdk import Client
from glitchwatch.sdk.dialer import RigKey, Verdict
from glitchwatch.system.signals import StopRequests

if TYPE_CHECKING:
    from glitchwatch.capture.source import Source

_CONNECT_S = 2.0  # before saying that no daemon answers
_TICK_S = 0.1


@dataclass(frozen=True, slots=True)
class Destination:
    address: str
    key: RigKey | None
    quality: int | None  # of JPEG; None sends frames as they are

    @property
    def transport(self) -> str:
        packing = f"as JPEG of quality {self.quality}" if self.quality else "uncompressed"
        return f"{packing}, encrypted" if self.key else packing

    @property
    def remedy(self) -> str:
        """For when no daemon answers."""
        if self.key:
            return Verdict.NO_DAEMON.remedy
        try:
            loopback_endpoint(self.address)
        except GlitchwatchError:
            return "A daemon on another machine needs --key: run `glitchwatch keys add RIG` there."
        return f"Start one with: glitchwatch daemon --listen {self.address}"


@dataclass(frozen=True, slots=True)
class _Connection:
    connected: bool
    refusal: str | None


def send_screen(
    source: "Source",
    fps: float,
    game: str | None,
    build: str | None,
    to: Destination,
    duration_s: float | None,
) -> None:
    from glitchwatch.capture.agent import run_agent

    stop, relay = threading.Event(), None
    with StopRequests() as requests, ExitStack() as stack:
        if to.key or to.quality:  # the SDK has neither CURVE nor JPEG
            relay = stack.enter_context(_relaying(ANY_FREE_PORT, to, stop))
        address = relay.address if relay else to.address
        with _explained():
            client = Client(address, game=game, build=build, name=source.name, source="screen")
        stack.enter_context(client)

        def connection() -> _Connection:
            refusal = _relay_connection(relay).refusal if relay else client.refusal
            return _Connection(client.connected, refusal)

        transport = f", {to.transport}" if relay else ""
        say(f"Capturing {source.name} at up to {fps:g} frames a second{transport}. Ctrl-C stops.")
        reporter = stack.enter_context(ThreadPoolExecutor(1))
        reporting = reporter.submit(_report, connection, to, duration_s, requests, stop)
        try:
            run_agent(source, client, fps, stop, say)
        finally:
            stop.set()
    if failure := reporting.result():
        raise GlitchwatchError(failure)
    dropped = client.dropped + (relay.dropped if relay else 0)
    say(f"Stopped. Frames dropped while the daemon was away or behind: {dropped}.")


def relay_hooks(listen: str, to: Destination, duration_s: float | None) -> None:
    if to.address.lower().replace("//localhost:", "//127.0.0.1:") == endpoint(listen):
        raise GlitchwatchError(
            f"The relay would send to itself at {to.address}. Give --connect the daemon's address."
        )
    stop = threading.Event()
    with StopRequests() as requests, _relaying(listen, to, stop) as relay:
        say(f"Relaying hooks from {relay.address} to {to.address}, {to.transport}. Ctrl-C stops.")
        failure = _report(lambda: _relay_connection(relay), to, duration_s, requests, stop)
    if failure:
        raise GlitchwatchError(failure)
    say(f"Stopped. Frames passed on: {relay.forwarded}; dropped here: {relay.dropped}.")


def say(line: str) -> None:
    sys.stderr.write(printable(line) + "\n")  # one write, since two threads speak


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise GlitchwatchError(f"Cannot connect: {error}.") from None


@contextmanager
def _relaying(listen: str, to: Destination, ended: threading.Event) -> Iterator[Relay]:
    """A running relay. Should it fail, it sets `ended`, and its error is raised on leaving."""
    with _explained():
        relay = Relay(listen, to.address, to.key, to.quality)
    stop = threading.Event()
    with ThreadPoolExecutor(1, "relay") as thread:
        running = thread.submit(relay.run, stop)
        running.add_done_callback(lambda _: ended.set())
        try:
            yield relay
        finally:
            stop.set()
    running.result()


def _relay_connection(relay: Relay) -> _Connection:
    verdict = relay.verdict
    if verdict is Verdict.OPEN:
        return _Connection(True, relay.refusal)
    return _Connection(False, None if verdict in (None, Verdict.NO_DAEMON) else str(verdict))


def _report(
    connection: Callable[[], _Connection],
    to: Destination,
    duration_s: float | None,
    requests: StopRequests,
    stop: threading.Event,
) -> str | None:
    """Print each change in the connection to the daemon, and set `stop` when it is time.

    Gives an error if the time ran out before any daemon had taken a stream.
    """
    started_s, said, welcomed = time.monotonic(), "", False
    remedy = to.remedy
    try:
        while not (stop.wait(_TICK_S) or requests.count):
            elapsed_s, now = time.monotonic() - started_s, connection()
            welcomed |= now.connected
            refusal = now.refusal and now.refusal.rstrip(".")
            if refusal:
                line = f"The daemon at {to.address} refuses: {refusal}. Still trying."
            elif now.connected:
                line = f"Connected to the daemon at {to.address}."
            elif said or elapsed_s > _CONNECT_S:
                line = f"No daemon answers at {to.address}; still trying. {remedy}"
            else:
                line = ""
            if line != said:
                say(said := line)
            if elapsed_s >= (duration_s or math.inf):
                nothing = f"No daemon at {to.address} took a stream, so nothing was examined."
                cause = f"It refuses: {refusal}." if refusal else remedy
                return None if welcomed else f"{nothing} {cause}"
        if not said and not connection().connected:
            say(f"No daemon answered at {to.address}.")
        return None
    finally:
        stop.set()
