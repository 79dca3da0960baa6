"""Admits the rigs whose keys are allowed, and says once why anyone else was rejected."""

import time
from collections.abc import Callable

import zmq
from zmq.utils.monitor import parse_monitor_message

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.daemon.keys import KeyFolder, permission_warning

WarnOnce = Callable[[str, str], None]
"""Takes a sort of problem and its text, as `Run.warn_once` does."""

_REREAD_S = 1.0
_ASK_DOCTOR = "Run `glitchwatch doctor --connect ADDRESS --key FILE` on that machine."
_HANDSHAKE_FAULTS: dict[int, str] = {
    zmq.PROTOCOL_ERROR_ZMTP_MECHANISM_MISMATCH: "A sender with no key was rejected.",
    zmq.PROTOCOL_ERROR_ZMTP_CRYPTOGRAPHIC: "A sender with another daemon's key was rejected.",
}


def check_keys(folder: KeyFolder) -> None:
    def refuse(text: str) -> None:
        raise GlitchwatchError(text)

    folder.daemon_secret()
    if not folder.allowed(refuse):
        raise GlitchwatchError(f"{folder.path} allows no rig. Run `glitchwatch keys add RIG`.")


class Authenticator:
    """Guards a socket that is not yet bound. Call `handle_events` when `sockets` are ready."""

    def __init__(self, socket: zmq.Socket[bytes], folder: KeyFolder, warn_once: WarnOnce) -> None:
        self._folder, self._warn_once = folder, warn_once
        self._rigs: dict[bytes, str] = {}
        self._reread_at_s = 0.0
        socket.setsockopt(zmq.CURVE_SERVER, 1)
        socket.setsockopt(zmq.CURVE_SECRETKEY, folder.daemon_secret())
        if warning := permission_warning(folder.daemon_file):
            warn_once("keys", warning)
        # ZeroMQ asks this socket about each key (RFC 27), and admits everyone if there is none.
        self._requests = socket.context.socket(zmq.REP)
        self._requests.bind("inproc://zeromq.zap.01")
        self._failures = socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL)
        self.sockets = self._requests, self._failures

    def handle_events(self) -> None:
        if self._requests.poll(0):
            self._answer(self._requests.recv_multipart())
        if self._failures.poll(0):
            fault = parse_monitor_message(self._failures.recv_multipart())["value"]
            if text := _HANDSHAKE_FAULTS.get(fault):
                self._warn_once("handshake", f"{text} {_ASK_DOCTOR}")

    def rig_of(self, part: zmq.Frame) -> str | None:
        """Who sent this. None if that key has been removed since it was let in."""
        rig = self._rig(bytes.fromhex(str(part.get("User-Id"))))
        if rig is None:
            self._warn_rejected(str(part.get("Peer-Address")))
        return rig

    def _answer(self, request: list[bytes]) -> None:
        version, number, _, address, _, mechanism, *credentials = request
        if mechanism == b"CURVE" and self._rig(credentials[0]):
            verdict = [b"200", b"OK", credentials[0].hex().encode()]
        else:
            verdict = [b"400", b"key not allowed", b""]
            self._warn_rejected(address.decode(errors="replace"))
        self._requests.send_multipart([version, number, *verdict, b""])

    def _warn_rejected(self, address: str) -> None:
        text = f"A sender at {address} was rejected: its key is not allowed."
        self._warn_once("unknown key", f"{text} `glitchwatch keys list` shows which are.")

    def _rig(self, public_key: bytes) -> str | None:
        if time.monotonic() >= self._reread_at_s:
            self._rigs = self._folder.allowed(lambda text: self._warn_once("keys", text))
            self._reread_at_s = time.monotonic() + _REREAD_S
        return self._rigs.get(public_key)
