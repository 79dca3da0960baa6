"""Opens the daemon's socket, on loopback only."""

import ipaddress
import re

import zmq

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.sdk import protocol

ANY_FREE_PORT = "tcp://127.0.0.1:0"

_ADDRESS = re.compile(r"tcp://(?:\[(?P<six>[^\]]+)\]|(?P<host>[^:/]+)):(?P<port>[0-9]{1,5})")
_MESSAGES_HELD = 4  # for each sender; ZeroMQ's default of 1000 would be gigabytes


def loopback_endpoint(address: str) -> str:
    match = _ADDRESS.fullmatch(address)
    if not match or int(match["port"]) > 65535:
        raise GlitchwatchError(
            f"'{address}' is not an address to listen on. Write it like {protocol.DEFAULT_ADDRESS}."
        )
    host = match["six"] or match["host"]
    try:
        ip = ipaddress.ip_address("127.0.0.1" if host.lower() == "localhost" else host)
    except ValueError:
        ip = None
    if ip is None or not ip.is_loopback:
        raise GlitchwatchError(
            f"{address} is not a loopback address. Frames travel unencrypted and senders are not "
            f"checked, so the daemon listens on this machine only: use {protocol.DEFAULT_ADDRESS}."
        )
    return f"tcp://{f'[{ip}]' if ip.version == 6 else ip}:{int(match['port']) or '*'}"


def listen(context: zmq.Context[zmq.Socket[bytes]], address: str) -> zmq.Socket[bytes]:
    endpoint = loopback_endpoint(address)
    socket = context.socket(zmq.ROUTER)
    socket.setsockopt(zmq.LINGER, 0)
    socket.setsockopt(zmq.RCVHWM, _MESSAGES_HELD)
    socket.setsockopt(zmq.MAXMSGSIZE, protocol.MAX_FRAME_BYTES)
    socket.setsockopt(zmq.IPV6, "[" in endpoint)
    try:
        socket.bind(endpoint)
    except zmq.ZMQError as error:
        socket.close()
        taken = error.errno == zmq.EADDRINUSE
        cause = "the port is in use, perhaps by another daemon" if taken else error.strerror
        raise GlitchwatchError(
            f"Cannot listen on {address}: {cause}. Give --listen another port."
        ) from error
    return socket
