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


def test_hdr10_gives_the_levels_of_known_brightnesses():
    codes = np.uint32([[0, 390, 594, 769, 1023]])  # 0, 26, 203, 1,000 and 10,000 nits
    greys = rgb_of(raw(codes * np.uint32(1 | 1 << 10 | 1 << 20), PixelFormat.RGB10A2_PQ))
    assert np.allclose(greys[0].T, [0, 101, 240, 253, 255], atol=1)


def test_one_picture_looks_the_same_in_hdr10_and_in_scrgb():
    levels = np.random.default_rng(0).integers(40, 220, (101, 700, 3))
    nits = 203 * ((levels / 255 + 0.055) / 1.055) ** 2.4
    halves = np.float16(np.dstack([nits / 80, np.ones(levels.shape[:2])]))
    assert np.array_equal(rgb_of(raw(halves, PixelFormat.RGBA16F_SCRGB)), levels)
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    power = (nits @ np.transpose(to_bt2020) / 10000) ** 0.1593017578125
    codes = np.rint(1023 * ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375)
    for pixel_format, shifts in ("RGB10A2_PQ", [0, 10, 20]), ("BGR10A2_PQ", [20, 10, 0]):
        words = (np.uint32(codes) << np.uint32(shifts)).sum(2, np.uint32) | np.uint32(3 << 30)
        assert np.allclose(rgb_of(raw(words, PixelFormat[pixel_format])), levels, atol=4)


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
