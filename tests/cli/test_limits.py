"""What would unpack to gigabytes is refused by a process that has no room for it."""

import json
import resource
import struct
import zlib
from contextlib import contextmanager
from fractions import Fraction

import av
import cv2
import numpy as np
import psutil
import pytest

from glitchwatch.daemon import senders
from glitchwatch.sdk import protocol
from tests.daemon.rig import running
from tests.pipeline.scene import frames

ROOM_BYTES = 300 << 20


@contextmanager
def memory_cap():
    usual = resource.getrlimit(resource.RLIMIT_DATA)
    cap_bytes = psutil.Process().memory_info().data + ROOM_BYTES
    resource.setrlimit(resource.RLIMIT_DATA, (cap_bytes, usual[1]))
    try:
        with pytest.raises(MemoryError):
            np.empty(8 * ROOM_BYTES, np.uint8)
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, usual)


def black_png(side):
    """Whole and valid, at one bit a pixel."""

    def chunk(name, data):
        return (
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    rows = chunk(b"IDAT", zlib.compress(bytes((side // 8 + 1) * side), 1))
    return b"\x89PNG\r\n\x1a\n" + header + rows + chunk(b"IEND", b"")


def write_video_of(path, pngs):
    """It says that it is small."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("png", rate=10, width=64, height=64, pix_fmt="rgb24")
        for number, png in enumerate(pngs):
            packet = av.Packet(png)
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, 10), True
            packet.pts = packet.dts = number
            container.mux(packet)


def test_a_scan_refuses_them_and_goes_on(glitchwatch, magenta_model, tmp_path):
    small, bomb = black_png(64), black_png(16384)
    (tmp_path / "a.png").write_bytes(bomb)
    write_video_of(tmp_path / "b.mov", [bomb])
    write_video_of(tmp_path / "c.mov", [small, small, bomb, small])
    (tmp_path / "d.png").write_bytes(black_png(9400))  # within the limits, but not the cap
    (tmp_path / "e.png").write_bytes(small)
    flags = "--model", magenta_model, "--device", "cpu", "--json", "--no-save"
    glitchwatch("scan", "e.png", *flags)  # the libraries are not to count against the cap
    with memory_cap():
        code, output, _ = glitchwatch("scan", ".", *flags)
    errors = [json.loads(line).get("error") for line in output.splitlines()]
    assert (code, errors[4]) == (2, None)
    causes = "too large", "too large", "damaged at 0.1 s", "not enough memory"
    assert all(cause in error for cause, error in zip(causes, errors, strict=False)), errors


def test_the_daemon_refuses_them_and_goes_on(tmp_path):
    jpeg = cv2.imencode(".jpg", np.zeros((8, 8, 3), np.uint8))[1].tobytes()
    at = jpeg.index(b"\xff\xc0") + 5
    bomb = jpeg[:at] + struct.pack(">HH", 16384, 16384) + jpeg[at + 4 :]
    with running(tmp_path) as rig:
        game = rig.sender()
        rgb = protocol.PixelFormat.RGB
        start = protocol.encode(protocol.FrameMessage(game.id, 1, 1, 3, rgb, bytes(3)))[0][:48]

        def frame(width, height, compression, body):
            return [
                start + struct.pack("<IIIBB2x", width, height, width * 3, rgb, compression),
                body,
            ]

        context = protocol.encode(protocol.Context(game.id))[0]
        with memory_cap():
            for parts, limit in [
                (frame(16385, 1, 0, bytes(3 * 16385)), "1 to 16384 pixels"),
                (frame(16384, 16384, 0, b""), f"the limit is {256 << 20}"),
                (frame(16384, 16384, 1, bomb), f"the limit is {2**25} pixels"),
                (frame(8, 8, 1, bomb), "the JPEG is 16384x16384"),
                ([context, b'{"values": {"a": [' + b"{}," * 7_000_000], "the limit is 65536"),
            ]:
                game.socket.send_multipart(parts)
                assert limit in game.reply().reason
        *_, last = (rig.sender().greeting for _ in range(senders.MAX_STREAMS))
        assert "16 streams" in last.reason
        rig.play(game, frames(0.2))
        run = rig.stop()
    assert (run.messages_refused, run.streams[0].frames) == (6, 6)
