"""Keeps a socket connected to the daemon, and finds out why when it cannot be."""

import re
import socket
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum

import zmq
from zmq.utils import z85
from zmq.utils.monitor import parse_monitor_message

from glitchwatch.sdk import protocol

REDIAL_S = 2.0  # after a failed handshake, which costs the daemon some cryptography
ANSWER_S = 5.0

_RECONNECT_MS = 100
_DEAD_AFTER_MS = int(protocol.DEAD_AFTER_S * 1000)
_FAILURES = (
    zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_AUTH
)
_LOSSES = zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED
_EVENTS = zmq.EVENT_CONNECTED | zmq.EVENT_HANDSHAKE_SUCCEEDED | _FAILURES | _LOSSES
_SIGNATURE = b"\xff" + bytes(8) + b"\x7f\x03"  # the start of a ZMTP 3 greeting
_GREETING_BYTES = 64


@dataclass(frozen=True, slots=True)
class RigKey:
    """CURVE keys, of 32 bytes each."""

    secret: bytes = field(repr=False)
    daemon_public: bytes


class Verdict(Enum):
    """How an attempt to connect ended: its cause, and the remedy."""

    OPEN = "it is connected", ""
    NO_DAEMON = (
        "no daemon answers",
        "Start `glitchwatch daemon`, and check its --listen address and any firewall.",
    )
    NOT_A_DAEMON = "another program has that port", "Check the daemon's --listen address."
    NO_KEY = (
        "the daemon takes only senders with a key, and this one has no key",
        "Make one with `glitchwatch keys add` on the daemon's machine, and give it as --key."
        " A hook sends through `glitchwatch capture --relay --key`.",
    )
    KEY_UNWANTED = (
        "the daemon uses no keys there, so it cannot prove that it is the right one",
        "Start it with --keys, or leave out --key.",
    )
    KEY_NOT_ALLOWED = (
        "this key is not allowed by the daemon",
        "Make a new one with `glitchwatch keys add` on the daemon's machine.",
    )
    WRONG_DAEMON_KEY = (
        "wrong daemon key: this key file was made for another daemon",
        "Check the address, or use a key from the folder that the daemon has as --keys.",
    )

    def __init__(self, cause: str, remedy: str) -> None:
        self.cause, self.remedy = cause, remedy

    def __str__(self) -> str:
        return f"{self.cause}. {self.remedy}"


class Dialer:
    """A DEALER socket for one thread, which polls `monitor` and calls `verdicts` often."""

    def __init__(self, address: str, key: RigKey | None = None) -> None:
        """Raises ValueError for a malformed address."""
        wrong = ValueError(f"{address!r} is not an address like {protocol.DEFAULT_ADDRESS}")
        match = re.fullmatch(r"tcp://([^/\s]+):([0-9]{1,5})", address)
        if not match or not 0 < int(match[2]) < 2**16:
            raise wrong
        self._address, self._peer = address, (match[1].strip("[]"), int(match[2]))
        self._mechanism = b"CURVE" if key else b"NULL"
        self._connected_at_s = 0.0
        self._redial_at_s: float | None = None
        self.socket = _dealer("[" in address, key)
        self.monitor = self.socket.get_monitor_socket(_EVENTS)
        try:
            self.socket.connect(address)
        except zmq.ZMQError:
            self.close()
            raise wrong from None

    def verdicts(self) -> Iterator[Verdict]:
        """What has happened since the last call. It can block to diagnose a failed handshake."""
        while self.monitor.poll(0):
            event = parse_monitor_message(self.monitor.recv_multipart())["event"]
            if self._redial_at_s is not None:
                continue  # of the connection that was given up
            if event == zmq.EVENT_CONNECTED:
                self._connected_at_s = time.monotonic()
            elif event & _FAILURES:
                # Left alone, ZeroMQ gives up for ever on some failures and hammers on others.
                self.socket.disconnect(self._address)
                self._redial_at_s = time.monotonic() + REDIAL_S
                yield self._diagnose(event)
            else:
                yield Verdict.NO_DAEMON if event & _LOSSES else Verdict.OPEN
        if self._redial_at_s is not None and time.monotonic() >= self._redial_at_s:
            self._redial_at_s = None
            self.socket.connect(self._address)

    def close(self, linger_ms: int = 0) -> None:
        self.socket.disable_monitor()
        self.monitor.close(0)
        self.socket.close(linger_ms)
        self.socket.context.term()

    def _diagnose(self, event: int) -> Verdict:
        if event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            return Verdict.KEY_NOT_ALLOWED
        timed_out = time.monotonic() - self._connected_at_s > ANSWER_S
        try:
            theirs = _ask_mechanism(self._peer, self._mechanism)
        except OSError:
            return Verdict.NO_DAEMON
        if theirs == self._mechanism:
            # A daemon that cannot decrypt the first message hangs up at once, without a word.
            hung_up = theirs == b"CURVE" and not timed_out
            return Verdict.WRONG_DAEMON_KEY if hung_up else Verdict.NO_DAEMON
        mismatches = {b"CURVE": Verdict.NO_KEY, b"NULL": Verdict.KEY_UNWANTED}
        return mismatches.get(theirs, Verdict.NOT_A_DAEMON)


def public_key(secret: bytes) -> bytes:
    return bytes(z85.decode(zmq.curve_public(z85.encode(secret))))


def _dealer(ipv6: bool, key: RigKey | None) -> "zmq.Socket[bytes]":
    context = zmq.Context()  # its own, so that a game's use of ZeroMQ is left alone
    dealer = context.socket(zmq.DEALER)
    dealer.setsockopt(zmq.LINGER, 0)
    dealer.setsockopt(zmq.IMMEDIATE, 1)
    dealer.setsockopt(zmq.SNDHWM, 2)
    dealer.setsockopt(zmq.RECONNECT_IVL, _RECONNECT_MS)
    dealer.setsockopt(zmq.IPV6, ipv6)
    if key:
        dealer.setsockopt(zmq.CURVE_SERVERKEY, key.daemon_public)
        dealer.setsockopt(zmq.CURVE_PUBLICKEY, public_key(key.secret))
        dealer.setsockopt(zmq.CURVE_SECRETKEY, key.secret)
        # After a pulled cable, TCP's own timers would keep a rig waiting for a quarter of an hour.
        dealer.setsockopt(zmq.CONNECT_TIMEOUT, int(ANSWER_S * 1000))
        dealer.setsockopt(zmq.TCP_MAXRT, 3 * _DEAD_AFTER_MS)
    return dealer


def _ask_mechanism(peer: tuple[str, int], ours: bytes) -> bytes:
    """Trade greetings by hand, and give the peer's security mechanism; empty if it has none.

    Between two ZeroMQ sockets, only the quicker one learns of a mismatch. This way both ends do.
    """
    with socket.create_connection(peer, ANSWER_S) as tcp, tcp.makefile("rb") as reader:
        tcp.sendall(_SIGNATURE)
        if reader.read(1) != _SIGNATURE[:1]:
            return b""
        greeting = reader.read(_GREETING_BYTES - 1)
        tcp.sendall((b"\0" + ours).ljust(_GREETING_BYTES - len(_SIGNATURE), b"\0"))
    return greeting[11:31].rstrip(b"\0")
