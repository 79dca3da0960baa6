"""Reads a screenshot."""

import struct
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from glitchwatch.capture.unreadable import SIZE_LIMIT, check_file, check_size, unreadable
from glitchwatch.core.frame import Pixels

# Listed, because Pillow would hand some others to outside programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "TGA")
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, TypeError, struct.error)


def read_picture(path: Path) -> Pixels:
    """RGB. Alpha is ignored, as a screen ignores it: games leave anything there."""
    check_file(path)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            check_size(path, *image.size)
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return _to_rgb(image)
    except UnidentifiedImageError:
        raise unreadable(path, "it is not a PNG, JPEG, WebP, BMP, TIFF or TGA picture.") from None
    except Image.DecompressionBombError:
        raise unreadable(path, f"it is too large. {SIZE_LIMIT}") from None
    except _DAMAGE as error:
        raise unreadable(path, f"the picture is damaged or cut short ({error}).") from None


def _to_rgb(image: Image.Image) -> Pixels:
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip rather than scale
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))
