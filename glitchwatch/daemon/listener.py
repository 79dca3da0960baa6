"""Opens the sockets that senders connect to. Only one that asks for keys may leave loopback."""

import errno
import ipaddress
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import zmq

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.daemon.authenticator import Authenticator, WarnOnce
from glitchwatch.daemon.keys import KeyFolder
from glitchwatch.daemon.local_socket import LocalSocket
from glitchwatch.daemon.throttle import Throttle
from glitchwatch.daemon.zmtp import Part, TooLarge
from glitchwatch.sdk import protocol

ANY_FREE_PORT = "tcp://127.0.0.1:0"

_ADDRESS = re.compile(r"tcp://(?:\[(?P<six>[^\]]+)\]|(?P<host>[^:/]+)):(?P<port>[0-9]{1,5})")
_HOSTS = {"localhost": "127.0.0.1", "*": "0.0.0.0"}
_MESSAGES_HELD = 4  # for each sender; ZeroMQ's default of 1000 would be gigabytes


@dataclass(frozen=True, slots=True)
class Peer:
    """Where a message came from."""

    reply: Callable[[Sequence[Part]], None]  # which never waits: a sender need not read replies
    rig: str = ""  # the name of its key, if it needed one
    allowed: bool = True  # False once that key has been removed
    fault: str | None = None  # why its message was not read


class Listener:
    """For one thread at a time."""

    def __init__(self) -> None:
        self.local: LocalSocket | None = None
        self.throttle = Throttle()
        self._rigs: tuple[zmq.Socket[bytes], Authenticator] | None = None
        self._poller = zmq.Poller()

    def open(self, address: str, flag: str = "--listen") -> str:
        """Take any sender on this machine. Gives the address, with its port filled in."""
        host = loopback_endpoint(address).rpartition(":")[0]
        ip, port = _split(address)
        try:
            self.local = LocalSocket(str(ip), port, self.throttle)
        except OSError as error:
            raise _cannot_listen(error, address, flag) from error
        self._poller.register(self.local.fileno(), zmq.POLLIN)
        return f"{host}:{self.local.port}"

    def open_to_rigs(self, address: str, keys: KeyFolder, warn_once: WarnOnce) -> str:
        wanted = endpoint(address)
        socket = zmq.Context().socket(zmq.ROUTER)  # authentication applies to a whole context
        socket.setsockopt(zmq.ZAP_DOMAIN, b"glitchwatch")
        socket.setsockopt(zmq.LINGER, 0)
        socket.setsockopt(zmq.RCVHWM, _MESSAGES_HELD)
        socket.setsockopt(zmq.MAXMSGSIZE, protocol.MAX_FRAME_BYTES)
        socket.setsockopt(zmq.TCP_KEEPALIVE, 1)  # or a rig that lost power would stay for ever
        socket.setsockopt(zmq.IPV6, "[" in wanted)
        self._rigs = socket, (authenticator := Authenticator(socket, keys, warn_once))
        for each in (socket, *authenticator.sockets):
            self._poller.register(each, zmq.POLLIN)
        try:
            socket.bind(wanted)
        except zmq.ZMQError as error:
            raise _cannot_listen(error, address, "--listen") from error
        return socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def receive(self, timeout_ms: int) -> Iterator[tuple[Peer, list[Part]]]:
        """At most one message from each socket."""
        ready = dict(self._poller.poll(timeout_ms))
        if self.local and (taken := self.local.take()):
            connection, message = taken
            if isinstance(message, TooLarge):
                yield Peer(connection.send, fault=f"{message}, so its connection is closed"), []
            else:
                yield Peer(connection.send), message
        if self._rigs:
            socket, authenticator = self._rigs
            if ready.keys() & authenticator.sockets:
                authenticator.handle_events()
            if socket in ready:
                route, *parts = socket.recv_multipart(copy=False)
                rig = authenticator.rig_of(parts[-1])
                peer = Peer(partial(_reply, socket, route.bytes), rig or "", rig is not None)
                yield peer, [part.buffer for part in parts]

    def close(self) -> None:
        local, rigs, self.local, self._rigs = self.local, self._rigs, None, None
        if local:
            local.close()
        if rigs:
            socket = rigs[0]
            socket.disable_monitor()
            socket.close(0)  # before the authenticator's sockets, so that it is never unguarded
            socket.context.destroy(0)


def _reply(socket: zmq.Socket[bytes], route: bytes, parts: Sequence[Part]) -> None:
    with suppress(zmq.Again):
        socket.send_multipart([route, *parts], zmq.NOBLOCK)


def _cannot_listen(error: OSError | zmq.ZMQError, address: str, flag: str) -> GlitchwatchError:
    taken = error.errno in (errno.EADDRINUSE, zmq.EADDRINUSE)
    other = "another daemon" if flag == "--listen" else "--listen or another daemon"
    cause = f"the port is in use, perhaps by {other}" if taken else error.strerror
    return GlitchwatchError(
        f"Cannot listen on {address}: {cause}."
        f" Give {flag} another {'port' if taken else 'address'}."
    )


def endpoint(address: str) -> str:
    """The address as ZeroMQ binds it."""
    ip, port = _split(address)
    if ip is None:
        raise GlitchwatchError(
            f"{address} has a name where an IP address belongs. Give one of this machine's,"
            " or 0.0.0.0 for all of them."
        )
    return f"tcp://{f'[{ip}]' if ip.version == 6 else ip}:{port or '*'}"


def loopback_endpoint(address: str) -> str:
    ip, _ = _split(address)
    if ip is None or not ip.is_loopback:
        raise GlitchwatchError(
            f"{address} is not a loopback address, and without keys anyone could send to it or"
            f" read its frames. Use {protocol.DEFAULT_ADDRESS}. For other machines, run"
            " `glitchwatch keys add RIG`, then `glitchwatch daemon --listen ADDRESS --keys DIR`."
        )
    return endpoint(address)


def _split(address: str) -> tuple[ipaddress.IPv4Address | ipaddress.IPv6Address | None, int]:
    match = _ADDRESS.fullmatch(address)
    if not match or int(match["port"]) > 65535:
        raise GlitchwatchError(
            f"'{address}' is not an address to listen on. Write it like {protocol.DEFAULT_ADDRESS}."
        )
    host = match["six"] or match["host"]
    try:
        return ipaddress.ip_address(_HOSTS.get(host.lower(), host)), int(match["port"])
    except ValueError:
        return None, int(match["port"])
