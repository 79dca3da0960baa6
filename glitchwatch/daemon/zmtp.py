"""One sender's connection, in ZeroMQ's wire format with no encryption (ZMTP 3, RFC 23).

ZeroMQ's own sockets limit each part of a message, but hold any number of parts before anyone is
asked. So the socket that every program on the machine may reach is read here.
"""

import selectors
import socket
import threading
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from glitchwatch.sdk import protocol

Part = bytes | memoryview

_GREETING = (b"\xff" + bytes(8) + b"\x7f\x03\x00NULL").ljust(64, b"\0")
_READY = b"\x05READY\x0bSocket-Type\x00\x00\x00\x06ROUTER"
_PING, _PONG = b"\x04PING", b"\x04PONG"
_MORE, _LONG, _COMMAND = 1, 2, 4
_HANDSHAKE_S = 30
_SMALL_BYTES = 1 << 16  # the most in any part but the body
_MAX_PARTS = 16


class TooLarge(Exception):
    """The message is past the protocol's limits, and is not read."""


class Connection:
    """One thread reads. Any may `send` and `close`."""

    def __init__(self, connected: socket.socket) -> None:
        self._socket = connected
        self._unread = memoryview(b"")
        self._sending = threading.Lock()

    def handshake(self) -> None:
        """Raises OSError for anything else, such as a web page's request to loopback."""
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.settimeout(_HANDSHAKE_S)
        self._socket.sendall(_GREETING)
        start = self._read(11)
        if start[0] != 0xFF or not start[9] & 1 or start[10] < 3:
            raise ConnectionError("not ZMTP 3")
        if self._read(53)[1:21] != _GREETING[12:32]:
            raise ConnectionError("it wants encryption")
        self._socket.sendall(_framed(_READY, _COMMAND))
        self._socket.settimeout(None)

    def receive(self) -> list[Part]:
        """Raises TooLarge, or OSError once the connection has ended."""
        parts: list[Part] = []
        while True:
            flags = self._read(1)[0]
            size = int.from_bytes(self._read(8 if flags & _LONG else 1), "big")
            is_body = len(parts) == 1 and not flags & _COMMAND
            if size > (protocol.MAX_FRAME_BYTES if is_body else _SMALL_BYTES):
                raise TooLarge(f"part {len(parts) + 1} of a message is {size:,} bytes")
            if len(parts) == _MAX_PARTS:
                raise TooLarge(f"a message has more than {_MAX_PARTS} parts")
            data = self._read(size)
            if not flags & _COMMAND:
                parts.append(data)
                if not flags & _MORE:
                    return parts
            elif data[: len(_PING)] == _PING:  # then two bytes of time, and up to 16 to echo
                self._write(_framed(_PONG + data[7:23], _COMMAND))

    def send(self, parts: Sequence[Part]) -> None:
        """A short message. It is dropped if the sender does not read its replies."""
        *first, last = parts
        self._write(b"".join([*(_framed(part, _MORE) for part in first), _framed(last, 0)]))

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        with self._sending:
            self._socket.close()

    def _write(self, data: bytes) -> None:
        with self._sending, suppress(OSError, ValueError), selectors.DefaultSelector() as selector:
            selector.register(self._socket, selectors.EVENT_WRITE)
            if selector.select(0):
                self._socket.sendall(data)

    def _read(self, size: int) -> Part:
        """In few calls, since after each one this thread waits for the others to let it run."""
        if size > _SMALL_BYTES:
            return self._read_large(size)
        while len(self._unread) < size:
            if not (data := self._socket.recv(_SMALL_BYTES)):
                raise ConnectionError("closed")
            self._unread = memoryview(bytes(self._unread) + data)
        data, self._unread = bytes(self._unread[:size]), self._unread[size:]
        return data

    def _read_large(self, size: int) -> Part:
        whole = np.empty(size, np.uint8).data  # which takes memory only as it is filled
        done = min(size, len(self._unread))
        whole[:done], self._unread = self._unread[:done], self._unread[done:]
        while done < size:
            if not (count := self._socket.recv_into(whole[done:], 0, socket.MSG_WAITALL)):
                raise ConnectionError("closed")
            done += count
        return whole


def _framed(part: Part, flags: int) -> bytes:
    if len(part) < 256:
        return bytes([flags, len(part)]) + part
    return bytes([flags | _LONG]) + len(part).to_bytes(8, "big") + part
