"""Opens the sockets that senders connect to. Only one that asks for keys may leave loopback."""

import ipaddress
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import zmq

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.daemon.doorkeeper import Complain, Doorkeeper
from glitchwatch.sdk import protocol
from glitchwatch.store.keys import KeyFolder

ANY_FREE_PORT = "tcp://127.0.0.1:0"

_ADDRESS = re.compile(r"tcp://(?:\[(?P<six>[^\]]+)\]|(?P<host>[^:/]+)):(?P<port>[0-9]{1,5})")
_HOSTS = {"localhost": "127.0.0.1", "*": "0.0.0.0"}
_MESSAGES_HELD = 4  # for each sender; ZeroMQ's default of 1000 would be gigabytes


@dataclass(frozen=True, slots=True)
class Caller:
    """Where a message came from."""

    socket: zmq.Socket[bytes]
    route: bytes
    rig: str = ""  # the name of its key, if it needed one
    allowed: bool = True  # False once that key has been removed

    def reply(self, parts: list[bytes | memoryview]) -> None:
        with suppress(zmq.Again):  # a sender need not read its replies
            self.socket.send_multipart([self.route, *parts], zmq.NOBLOCK)


class Listener:
    """For one thread at a time."""

    def __init__(self) -> None:
        self.sockets: list[zmq.Socket[bytes]] = []
        self._keepers: dict[zmq.Socket[bytes], Doorkeeper] = {}
        self._poller = zmq.Poller()

    def open(self, address: str, flag: str = "--listen") -> str:
        """Take any sender on this machine. Gives the address, with its port filled in."""
        return self._bind(self._router(), loopback_endpoint(address), address, flag)

    def open_to_rigs(self, address: str, keys: KeyFolder, complain: Complain) -> str:
        wanted, socket = endpoint(address), self._router()
        socket.setsockopt(zmq.TCP_KEEPALIVE, 1)  # or a rig that lost power would stay for ever
        self._keepers[socket] = Doorkeeper(socket, keys, complain)
        for each in self._keepers[socket].sockets:
            self._poller.register(each, zmq.POLLIN)
        return self._bind(socket, wanted, address, "--listen")

    def receive(self, timeout_ms: int) -> Iterator[tuple[Caller, list[zmq.Frame]]]:
        """At most one message from each socket."""
        for socket, _ in self._poller.poll(timeout_ms):
            if socket not in self.sockets:
                for keeper in self._keepers.values():
                    keeper.attend()
                continue
            route, *parts = socket.recv_multipart(copy=False)
            rig = self._keepers[socket].rig_of(parts[-1]) if socket in self._keepers else ""
            yield Caller(socket, route.bytes, rig or "", allowed=rig is not None), parts

    def close(self) -> None:
        for socket in self._keepers:
            socket.disable_monitor()
            socket.close(0)  # before the keeper's own sockets, so that it is never unguarded
        self._keepers.clear()
        for socket in self.sockets:
            socket.context.destroy(0)

    def _router(self) -> zmq.Socket[bytes]:
        socket = zmq.Context().socket(zmq.ROUTER)  # a doorkeeper guards its whole context
        # With a domain, ZeroMQ refuses its two oldest protocols. The first has no greeting, so
        # that a web page's request to loopback could pass for messages.
        socket.setsockopt(zmq.ZAP_DOMAIN, b"glitchwatch")
        socket.setsockopt(zmq.LINGER, 0)
        socket.setsockopt(zmq.RCVHWM, _MESSAGES_HELD)
        socket.setsockopt(zmq.MAXMSGSIZE, protocol.MAX_FRAME_BYTES)
        self.sockets.append(socket)
        self._poller.register(socket, zmq.POLLIN)
        return socket

    def _bind(self, socket: zmq.Socket[bytes], wanted: str, address: str, flag: str) -> str:
        socket.setsockopt(zmq.IPV6, "[" in wanted)
        try:
            socket.bind(wanted)
        except zmq.ZMQError as error:
            taken = error.errno == zmq.EADDRINUSE
            rival = "another daemon" if flag == "--listen" else "--listen or another daemon"
            cause = f"the port is in use, perhaps by {rival}" if taken else error.strerror
            raise GlitchwatchError(
                f"Cannot listen on {address}: {cause}."
                f" Give {flag} another {'port' if taken else 'address'}."
            ) from error
        return socket.getsockopt_string(zmq.LAST_ENDPOINT)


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
