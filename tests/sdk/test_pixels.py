"""What the daemon makes of deep and compressed frames."""

import io
import struct
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from glitchwatch.capture.hooks.wire import to_pixels
from glitchwatch.core.frame import Frame
from glitchwatch.sdk.protocol import (
    Compression,
    FrameMessage,
    PixelFormat,
    ProtocolError,
    decode,
    encode,
)

STREAM = bytes(range(16))
PICTURE = np.zeros((32, 48, 3), np.uint8)
PICTURE[:16, :16, 0] = 255


def rgb_of(message):
    pixels, order = to_pixels(message)
    return Frame(pixels, 0, 0, order).rgb()


def raw(array, pixel_format):
    height, width = array.shape[:2]
    message = FrameMessage(STREAM, width, height, array[0].nbytes, pixel_format, array.tobytes())
    return decode(encode(message))


def jpeg(mode="RGB", **options):
    file = io.BytesIO()
    Image.fromarray(PICTURE).convert(mode).save(file, "JPEG", **options)
    return file.getvalue()


def jpeg_parts(body, width=48, height=32):
    header, _ = encode(FrameMessage(STREAM, 48, 32, 0, 1, jpeg(), compression=Compression.JPEG))
    return [header[:48] + struct.pack("<II", width, height) + header[56:], body]


def claiming(width, height):
    return jpeg().replace(struct.pack(">BHH", 8, 32, 48), struct.pack(">BHH", 8, height, width))


def test_half_floats_are_clipped_as_a_screen_would():
    light = [np.nan, -np.nan, -np.inf, -1, -0.0, 6e-8, 0.002, 0.18, 0.5, 1, 1.01, 65504, np.inf]
    halves = np.repeat(np.float16(light), 4).reshape(1, -1, 4)
    levels = rgb_of(raw(halves, PixelFormat.RGBA16F))[0, :, 1].tolist()
    assert levels == [0, 0, 0, 0, 0, 0, 7, 118, 188, 255, 255, 255, 255]


def test_ten_bits_keep_their_top_eight_over_many_bands():
    levels = np.random.default_rng(0).integers(0, 1024, (101, 700, 3), np.uint32)
    words = (levels << np.uint32([0, 10, 20])).sum(2, np.uint32) | np.uint32(3 << 30)
    assert np.array_equal(rgb_of(raw(words, PixelFormat.RGB10A2)), levels >> 2)
    assert np.array_equal(rgb_of(raw(words, PixelFormat.BGR10A2)), levels[..., ::-1] >> 2)


def test_a_jpeg_obeys_the_bottom_up_flag_and_not_exif():
    exif = Image.Exif()
    exif[0x0112] = 6  # turned a quarter
    message = decode(jpeg_parts(jpeg(exif=exif, subsampling=0)))
    assert np.allclose(rgb_of(message), PICTURE, atol=3)
    assert np.allclose(rgb_of(replace(message, bottom_up=True)), PICTURE[::-1], atol=3)
    assert rgb_of(decode(jpeg_parts(jpeg("L")))).shape == PICTURE.shape


SECOND_SIZE = b"\xff\xc0\x00\x0b\x08\x40\x00\x40\x00\x01\x01\x11\x00"
BAD_JPEGS = {
    "larger than its frame": (jpeg_parts(claiming(60000, 60000)), "60000x60000, but its frame"),
    "smaller than its frame": (jpeg_parts(jpeg(), 64, 32), "48x32, but its frame says 64x32"),
    "huge": (jpeg_parts(claiming(16384, 16384), 16384, 16384), "the limit is"),
    "hollow": (jpeg_parts(claiming(5000, 5000), 5000, 5000), "cannot hold 5000x5000"),
    "no rows": (jpeg_parts(claiming(48, 0), 48, 0), "a side is 1 to"),
    "two sizes": (jpeg_parts(jpeg().replace(b"\xff\xda", SECOND_SIZE + b"\xff\xda")), "baseline"),
    "stray bytes": (jpeg_parts(b"\xff\xd8\x00" + jpeg()[2:]), "not a whole JPEG"),
    "endless": (jpeg_parts(b"\xff\xd8" + b"\xff\xfe\x00\x02" * 99 + jpeg()[2:]), "not a whole"),
    "progressive": (jpeg_parts(jpeg(progressive=True)), "not baseline"),
    "four channels": (jpeg_parts(jpeg("CMYK")), "1 or 3 channels"),
    "cut short": (jpeg_parts(jpeg()[:-20]), "not a whole JPEG"),
    "empty": (jpeg_parts(b""), "not a whole JPEG"),
    "a PNG": (jpeg_parts(cv2.imencode(".png", PICTURE)[1].tobytes()), "not a whole JPEG"),
}


@pytest.mark.parametrize("name", BAD_JPEGS)
def test_a_costly_or_wrong_jpeg_is_refused_from_its_headers(name):
    parts, reason = BAD_JPEGS[name]
    with pytest.raises(ProtocolError, match=reason):
        decode(parts)


def test_a_jpeg_with_no_tables_is_refused_by_the_decoder():
    message = decode(jpeg_parts(jpeg().replace(b"\xff\xdb", b"\xff\xfe")))
    with pytest.raises(ProtocolError, match="cannot be decoded") as raised:
        to_pixels(message)
    assert raised.value.stream_id == STREAM
