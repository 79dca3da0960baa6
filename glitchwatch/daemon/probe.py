"""Tries a daemon as a sender would, without opening a stream on it."""

import os
import time

import zmq

from glitchwatch.sdk import protocol
from glitchwatch.sdk.dialer import ANSWER_S, Dialer, RigKey, Verdict

TIMEOUT_S = 2 * ANSWER_S

_POLL_MS = 50


def probe_daemon(address: str, key: RigKey | None) -> Verdict | protocol.Refusal:
    """A refusal is from a relay or a daemon that answered, but would take no frame."""
    dialer = Dialer(address, key)
    try:
        deadline_s = time.monotonic() + TIMEOUT_S
        while (verdict := next(dialer.verdicts(), None)) is None:
            if time.monotonic() > deadline_s:
                return Verdict.NO_DAEMON
            dialer.monitor.poll(_POLL_MS)
        return _ping(dialer) if verdict is Verdict.OPEN else verdict
    finally:
        dialer.close()


def _ping(dialer: Dialer) -> Verdict | protocol.Refusal:
    """A working daemon answers a stray heartbeat with `unknown_stream`."""
    timeout_ms = int(TIMEOUT_S * 1000)
    dialer.socket.sndtimeo = dialer.socket.rcvtimeo = timeout_ms
    try:
        dialer.socket.send_multipart(protocol.encode(protocol.Heartbeat(os.urandom(16))))
        reply = protocol.decode(dialer.socket.recv_multipart())
    except zmq.Again:
        return Verdict.NO_DAEMON
    except protocol.ProtocolError:
        return Verdict.NOT_A_DAEMON
    if not isinstance(reply, protocol.Refusal):
        return Verdict.NOT_A_DAEMON
    return Verdict.OPEN if reply.code == protocol.UNKNOWN_STREAM else reply
