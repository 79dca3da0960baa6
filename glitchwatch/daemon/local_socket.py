"""Takes senders on this machine, with a thread for each, and gives their messages in turn."""

import selectors
import socket
import threading
from collections import deque
from contextlib import suppress

from glitchwatch.daemon.shared_frames import SharedFrames
from glitchwatch.daemon.throttle import Throttle
from glitchwatch.daemon.zmtp import Connection, Part, TooLarge

_MAX_CONNECTIONS = 256
# A sender waits once it has both this many messages here and this many bytes.
_MESSAGES_HELD, _BYTES_HELD = 4, 4 << 20
_MIN_BYTES = 4096  # counted for a message, however short

Message = list[Part] | TooLarge


class LocalSocket:
    def __init__(self, host: str, port: int, throttle: Throttle | None = None) -> None:
        """Raises OSError if the address cannot be had."""
        self._throttle = throttle
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._server = socket.create_server((host, port), family=family)
        self._server.setblocking(False)
        self.port: int = self._server.getsockname()[1]
        self._wake_reader, self._wake_writer = socket.socketpair()
        self._changed = threading.Condition()
        self._connections: set[Connection] = set()
        self._waiting: dict[Connection, deque[Message]] = {}  # in the order of their turns
        self._held_bytes: dict[Connection, int] = {}
        self._is_open = True
        self._acceptor = threading.Thread(target=self._keep_accepting, name="accept", daemon=True)
        self._stop, self._stopper = socket.socketpair()
        self._acceptor.start()

    def fileno(self) -> int:
        """It is readable for as long as a message waits."""
        return self._wake_reader.fileno()

    def take(self) -> tuple[Connection, Message] | None:
        with self._changed:
            if not self._waiting:
                return None
            connection = next(iter(self._waiting))
            messages = self._waiting.pop(connection)
            message = messages.popleft()
            self._held_bytes[connection] -= _size_bytes(message)
            if messages:
                self._waiting[connection] = messages
            else:
                del self._held_bytes[connection]
            if not self._waiting:
                self._wake_reader.recv(1)
            self._changed.notify_all()
            return connection, message

    def close(self) -> None:
        self._stopper.close()
        self._acceptor.join()
        with self._changed:
            self._is_open = False
            self._changed.notify_all()
            for connection in self._connections:
                connection.close()
            for each in (self._server, self._wake_reader, self._wake_writer, self._stop):
                each.close()

    def _keep_accepting(self) -> None:
        with selectors.DefaultSelector() as selector:
            for each in (self._server, self._stop):
                selector.register(each, selectors.EVENT_READ)
            while all(key.fileobj is self._server for key, _ in selector.select()):
                with suppress(OSError):  # it has gone again
                    self._admit(Connection(self._server.accept()[0]))

    def _admit(self, connection: Connection) -> None:
        with self._changed:
            if len(self._connections) >= _MAX_CONNECTIONS:
                connection.close()
                return
            self._connections.add(connection)
        threading.Thread(target=self._read, args=[connection], name="read", daemon=True).start()

    def _read(self, connection: Connection) -> None:
        shared = SharedFrames(connection.send, self._throttle)
        try:
            connection.handshake()
            while self._pass_on(connection, shared.take(connection.receive())):
                pass
        except TooLarge as error:
            self._put(connection, error)
        except OSError:
            pass  # a sender may go at any time
        finally:
            shared.close()
            connection.close()
            with self._changed:
                self._connections.discard(connection)

    def _pass_on(self, connection: Connection, message: Message | None) -> bool:
        return message is None or self._put(connection, message)

    def _put(self, connection: Connection, message: Message) -> bool:
        """Returns once there is room for another. False if this socket has closed."""
        with self._changed:
            if self._is_open:
                if not self._waiting:
                    self._wake_writer.send(b"!")
                self._waiting.setdefault(connection, deque()).append(message)
                held_bytes = self._held_bytes.get(connection, 0)
                self._held_bytes[connection] = held_bytes + _size_bytes(message)
            self._changed.wait_for(lambda: not (self._is_open and self._is_full(connection)))
            return self._is_open

    def _is_full(self, connection: Connection) -> bool:
        is_many = len(self._waiting.get(connection, ())) >= _MESSAGES_HELD
        return is_many and self._held_bytes[connection] >= _BYTES_HELD


def _size_bytes(message: Message) -> int:
    return max(_MIN_BYTES, 0 if isinstance(message, TooLarge) else sum(map(len, message)))
