import json
import socket
from pathlib import Path

import numpy as np
import pytest

from glitchwatch.capture.hooks.wire import to_pixels
from glitchwatch.core.frame import Frame
from glitchwatch.sdk import protocol
from glitchwatch.sdk.protocol import ProtocolError, decode, encode
from tests.sdk.listener import DEADLINE_S, Listener

FIXTURES = json.loads((Path(__file__).parent / "protocol-1.json").read_text())
STREAM = bytes.fromhex(FIXTURES["stream_id"])
PARTS = {one["name"]: [*map(bytes.fromhex, one["parts"])] for one in FIXTURES["examples"]}


def patched(name, offset, value, size=1):
    header, body = PARTS[name]
    return [header[:offset] + value.to_bytes(size, "little") + header[offset + size :], body]


def with_body(name, body):
    return [PARTS[name][0], body]


@pytest.mark.parametrize("example", FIXTURES["examples"], ids=lambda example: example["name"])
def test_the_bytes_are_frozen(example):
    parts, fields = PARTS[example["name"]], example["fields"]
    message = decode(parts)
    assert type(message).__name__.lower().startswith(example["type"])
    assert message.stream_id == STREAM
    assert {name: getattr(message, name) for name in fields} == fields
    assert encode(message) == parts
    if example["type"] == "frame":
        pixels, order = to_pixels(message)
        error = Frame(pixels, 0, 0, order).rgb() - np.array(FIXTURES["rgb_rows"])
        assert np.abs(error).max() <= example.get("tolerance", 0)


def test_packed_pixels_are_not_copied():
    body = bytearray(PARTS["frame RGB"][1])
    pixels, _ = to_pixels(decode(with_body("frame RGB", body)))
    body[0] = 7
    assert pixels[0, 0, 0] == 7
    assert not pixels.flags.writeable


@pytest.mark.parametrize("name", ["hello", "frame RGB"])
def test_a_longer_header_and_more_parts_are_ignored(name):
    header, body = patched(name, 6, len(PARTS[name][0]) + 8, 2)
    assert decode([header + b"\xff" * 8, body, b"later"]) == decode(PARTS[name])


def test_later_types_fields_and_statuses_are_no_error():
    assert decode(patched("hello", 8, 99)).type_code == 99
    body = b'{"later": 1, "sequence": "x", "detail": null, "dropped": 3.0, "status": "later"}'
    beat = decode(with_body("heartbeat", body))
    assert (beat.sequence, beat.dropped, beat.detail, beat.status) == (9, 3, "", "down")
    assert decode(with_body("hello", b"")) == protocol.Hello(STREAM)


def test_broken_text_is_repaired():
    hello = decode(with_body("hello", b'{"game": "Jos\xe9", "system": {"\\ud800": "\\udfff"}}'))
    assert (hello.game, hello.system) == ("Jos\ufffd", {"\ufffd": "\ufffd"})


FAULTS = [
    ([], "not a glitchwatch message"),
    ([PARTS["hello"][0][:47], b""], "not a glitchwatch message"),
    (patched("hello", 0, 0), "not a glitchwatch message"),
    (patched("hello", 4, 2), "protocol 2"),
    (patched("hello", 6, 50), "says it is 50"),
    (patched("hello", 8, 4), "64 bytes or more"),
    (patched("hello", 32, 2**63, 8), "sequence"),
    (patched("hello", 40, 2**62, 8), "time"),
    (PARTS["hello"][:1], "no body"),
    (patched("frame RGB", 48, 0), "0x2"),
    (patched("frame RGB", 52, 16385, 4), "2x16385"),
    (patched("frame RGB", 56, 2), "bytes, not pixels"),
    (patched("frame RGB", 56, 2**28, 4), "the limit is"),
    (patched("frame RGB", 60, 99), "pixel format 99"),
    (patched("frame RGB", 61, 2), "compression 2"),
    (patched("frame RGB", 61, 1), "not a whole JPEG"),
    (patched("frame RGBA", 60, 7), "takes 16 bytes"),
    (with_body("frame RGB", bytes(11)), "12 bytes, not 11"),
    (with_body("frame RGB", bytes(16)), "12 bytes, not 16"),
    (with_body("context", b"{"), "not JSON"),
    (with_body("context", b"[]"), "not a JSON object"),
    (with_body("context", b'{"values": {"x": NaN}}'), "NaN"),
    (with_body("context", b'{"values": {"x": 1e999}}'), "1e999"),
    (with_body("context", b'{"a":' + b"[" * 16 + b"]" * 16 + b"}"), "16 levels"),
    (with_body("context", b"[" * 60000), "16 levels"),
    (with_body("context", b" " * 65537), "65537 bytes"),
    (with_body("context", b'{"values": []}'), '"values" must be an object'),
    (with_body("hello", b'{"build": 142}'), '"build" must be a string'),
    (with_body("goodbye", b'{"dropped": -1}'), '"dropped" must be a whole number'),
    (with_body("goodbye", b'{"dropped": true}'), '"dropped" must be a whole number'),
]


@pytest.mark.parametrize(("parts", "reason"), FAULTS, ids=[reason for _, reason in FAULTS])
def test_each_fault_is_explained_to_the_sender(parts, reason):
    with pytest.raises(ProtocolError) as raised:
        decode(parts)
    refusal = decode(encode(raised.value.refusal()))
    assert reason in refusal.reason
    assert refusal.code == ("bad_version" if reason == "protocol 2" else "bad_message")
    assert refusal.stream_id == (bytes(16) if "glitchwatch message" in reason else STREAM)


def test_plain_tcp_is_enough():
    """The steps in docs/protocol.md, with no ZeroMQ library on the sender's side."""
    with Listener() as listener:
        address = "127.0.0.1", int(listener.address.rpartition(":")[2])
        with socket.create_connection(address, DEADLINE_S) as tcp, tcp.makefile("rb") as replies:

            def read_part():
                flags = replies.read(1)[0]
                return replies.read(int.from_bytes(replies.read(8 if flags & 2 else 1)))

            tcp.sendall(b"\xff" + bytes(8) + b"\x7f\x03\x00" + b"NULL".ljust(52, b"\0"))
            assert replies.read(64)[0] == 0xFF
            tcp.sendall(b"\x04\x1c\x05READY\x0bSocket-Type\0\0\0\x06DEALER")
            assert read_part().startswith(b"\x05READY")
            for name in ("hello", "frame BGRA"):
                for flags, part in zip((b"\x03", b"\x02"), PARTS[name], strict=True):
                    tcp.sendall(flags + len(part).to_bytes(8) + part)
            assert listener.next(protocol.FrameMessage) == decode(PARTS["frame BGRA"])
            assert decode([read_part(), read_part()]) == protocol.Welcome(STREAM)
