"""The daemon's side of the protocol on a real socket, driven by the test's own thread."""

import socket
import time

import zmq

from glitchwatch.sdk import protocol

DEADLINE_S = 60


def wait_for(condition):
    deadline = time.monotonic() + DEADLINE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result


def unused_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


class Listener:
    def __init__(self, address="tcp://127.0.0.1:*", features=()):
        self.features = features
        self.socket = zmq.Context().socket(zmq.ROUTER)
        self.socket.setsockopt(zmq.RCVHWM, 2)
        self.socket.bind(address)
        self.address = self.socket.last_endpoint.decode()
        self.messages = []
        self.streams = set()
        self.refusal = None  # (code, reason) for every hello

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.context.destroy(0)

    def reply(self, message):
        self.socket.send_multipart([self.route, *protocol.encode(message)])

    def receive(self):
        """The next message of a welcomed stream, or None if none comes at once."""
        if not self.socket.poll(10):
            return None
        self.route, *parts = self.socket.recv_multipart()
        message = protocol.decode(parts)
        stream_id = message.stream_id
        if isinstance(message, protocol.Hello):
            if self.refusal:
                return self.reply(protocol.Refusal(stream_id, *self.refusal))
            self.streams.add(stream_id)
            self.reply(protocol.Welcome(stream_id, features=self.features))
        elif stream_id not in self.streams:
            return self.reply(protocol.Refusal(stream_id, protocol.UNKNOWN_STREAM))
        self.messages.append(message)
        return message

    def until(self, condition):
        deadline = time.monotonic() + DEADLINE_S
        while not condition():
            assert time.monotonic() < deadline, f"gave up after {self.messages[-3:]}"
            self.receive()

    def next(self, kind, where=lambda message: True):
        deadline = time.monotonic() + DEADLINE_S
        while not (isinstance(message := self.receive(), kind) and where(message)):
            assert time.monotonic() < deadline, f"no {kind} after {self.messages[-3:]}"
        return message

    def all(self, *kinds):
        return [message for message in self.messages if isinstance(message, kinds)]
