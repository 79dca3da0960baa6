"""What any program on the machine can send to the daemon's port."""

import socket
from contextlib import closing, suppress

import pytest
import zmq

from glitchwatch.daemon.local_socket import LocalSocket
from glitchwatch.sdk import protocol
from tests.daemon.rig import DEADLINE_S, running, until

GREETING = (b"\xff" + bytes(8) + b"\x7f\x03\x00NULL").ljust(64, b"\0")
READY = b"\x04\x1c\x05READY\x0bSocket-Type\x00\x00\x00\x06DEALER"
HEADER = bytes(protocol.encode(protocol.Heartbeat(b"s" * 16))[0])
MIB = 1 << 20


@pytest.fixture
def server():
    with closing(LocalSocket("127.0.0.1", 0)) as local:
        yield local


@pytest.fixture
def dealer(server):
    with zmq.Context() as context:

        def connect(**options):
            sender = context.socket(zmq.DEALER)
            for name, value in {"linger": 0, **options}.items():
                setattr(sender, name, value)
            sender.connect(f"tcp://127.0.0.1:{server.port}")
            return sender

        yield connect
        context.destroy(0)


@pytest.mark.parametrize(
    "parts",
    [[bytes(32 * MIB)] * 48, [HEADER, *[bytes(32 * MIB)] * 47], [b"x" * 60_000] * 3000],
    ids=["large parts", "after a header", "many parts"],
)
def test_an_endless_message_is_refused_early_and_the_daemon_goes_on(tmp_path, parts):
    with running(tmp_path) as rig:
        port, sent_bytes = int(rig.daemon.address.rpartition(":")[2]), 0
        with socket.create_connection(("127.0.0.1", port), DEADLINE_S) as sender:
            sender.sendall(GREETING + READY)
            with suppress(ConnectionError):
                for part in parts:
                    sender.sendall(b"\x03" + len(part).to_bytes(8, "big") + part)
                    sent_bytes += len(part)
        assert sent_bytes < 64 * MIB
        assert "its connection is closed" in until(rig.problems)[0]
        assert isinstance(rig.sender().greeting, protocol.Welcome)


def test_parts_of_any_size_arrive_whole_and_are_answered(server, dealer):
    sender = dealer()
    messages = [[b"a", bytes(range(256)) * n + b"z", b""] for n in (0, 1, 255, 256, 20_000)]
    for message in messages:
        sender.send_multipart(message)
    for message in messages:
        connection, parts = until(server.take)
        assert list(map(bytes, parts)) == message
    connection.send([b"short", b"long" * 100])
    assert sender.poll(DEADLINE_S * 1000) and sender.recv_multipart() == [b"short", b"long" * 100]


def test_a_flood_waits_its_turn(server, dealer):
    flood, quiet = dealer(), dealer()
    for _ in range(40):
        flood.send_multipart([b"flood", bytes(MIB)])
    quiet.send_multipart([b"quiet"])
    until(lambda: len(server._waiting) == 2)
    assert {until(server.take)[1][0] for _ in range(2)} == {b"flood", b"quiet"}
    assert sum(server._held_bytes.values()) < 6 * MIB


def test_a_ping_is_answered(server):
    with socket.create_connection(("127.0.0.1", server.port), DEADLINE_S) as sender:
        sender.sendall(GREETING + READY + b"\x04\x09\x04PING\0\0hi")
        with sender.makefile("rb") as answers:
            assert answers.read(64 + 30 + 9).endswith(b"\x04\x07\x04PONGhi")
