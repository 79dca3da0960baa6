"""Reads a screenshot."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from glitchwatch.capture.files.colours import HDR_TRANSFERS, tone_mapped
from glitchwatch.capture.files.container import open_file
from glitchwatch.capture.files.unreadable import SIZE_LIMIT, check_file, check_size, unreadable
from glitchwatch.core.frame import Pixels

# Listed, because Pillow would hand some others to outside programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "AVIF", "GIF", "BMP", "TIFF", "DDS", "PPM", "QOI", "TGA")
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, TypeError, IndexError, RuntimeError)
_UNKNOWN = (
    "it is not a PNG, JPEG, WebP, AVIF, GIF, BMP, TIFF, TGA, DDS, PPM or QOI picture. Convert it "
    "to PNG. Game Bar saves one beside each JXR, and Windows' Photos can save any as one."
)


def read_picture(path: Path) -> Pixels:
    """RGB. Alpha is ignored, as a screen ignores it: games leave anything there."""
    with reading(path), open_picture(path) as image:
        # Other pictures have too few bits for HDR, and asking FFmpeg would double their cost.
        is_deep = image.format == "AVIF" or (image.format == "PNG" and ";16" in str(image.tile))
        pixels = upright_rgb(path, image)
    return _as_sdr(path, pixels) if is_deep else pixels


def open_picture(path: Path) -> ImageFile.ImageFile:
    check_file(path)
    return Image.open(path, formats=_FORMATS)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns what Pillow raises into an error for the user."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except UnidentifiedImageError:
        raise unreadable(path, _UNKNOWN) from None
    except Image.DecompressionBombError:
        raise unreadable(path, f"it is too large. {SIZE_LIMIT}") from None
    except (*_DAMAGE, struct.error) as error:
        raise unreadable(path, f"the picture is damaged or cut short ({error}).") from None


def upright_rgb(path: Path, image: Image.Image) -> Pixels:
    check_size(path, *image.size)
    image.load()
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip rather than scale
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def _as_sdr(path: Path, pixels: Pixels) -> Pixels:
    """Only FFmpeg reads colour tags and all the bits. Only Pillow joins tiles and turns them."""
    with suppress(av.FFmpegError), open_file(path, format_whitelist="mov,png_pipe") as file:
        for stream in file.streams.video[:1]:
            tags = stream.codec_context
            if tags and tags.color_trc in HDR_TRANSFERS:
                frame = next(file.decode(stream), None)
                if not frame or frame.rotation or (frame.height, frame.width) != pixels.shape[:2]:
                    frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
                frame.color_trc, frame.color_primaries = tags.color_trc, tags.color_primaries
                return np.ascontiguousarray(tone_mapped(frame))
    return pixels
