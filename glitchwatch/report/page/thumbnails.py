"""The small picture beside each issue in the list."""

import io

from PIL import Image

from glitchwatch.report.page.contents import BEFORE, MARKED, file_of
from glitchwatch.store.index import Saved

_SIZE = 240, 135  # an eighth of 1080p, which a JPEG is decoded to at the least cost
_QUALITY = 80


def thumbnail(saved: Saved) -> bytes | None:
    """None if it has no picture that can be read."""
    path = file_of(saved, MARKED) or file_of(saved, BEFORE)
    if not path:
        return None
    try:
        with Image.open(path, formats=["JPEG"]) as picture:
            picture.draft("RGB", _SIZE)
            picture.thumbnail(_SIZE, Image.Resampling.BILINEAR)
            picture.convert("RGB").save(small := io.BytesIO(), "JPEG", quality=_QUALITY)
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    return small.getvalue()
