"""A profile's ignored regions drawn over the game, on a grid to read their edges from."""

import io
import unicodedata
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from glitchwatch.core.frame import Pixels
from glitchwatch.core.text import printable
from glitchwatch.profiles.profile import Region

_SIZE = 1280, 960  # the most
_SAMPLE_SIZE = 960, 720
_MARGIN = 36
_BLANK = np.full((9, 16, 3), 90, np.uint8)
_REGION, _GRID = (255, 210, 0), (255, 255, 255, 90)


def preview_png(picture: Pixels | None, regions: Sequence[Region]) -> bytes:
    fitted = _fitted(_BLANK if picture is None else picture, _SIZE)
    height, width = fitted.shape[:2]
    sheet = Image.new("RGB", (width + 2 * _MARGIN, height + 2 * _MARGIN), (24, 24, 24))
    sheet.paste(Image.fromarray(fitted), (_MARGIN, _MARGIN))
    draw, font = ImageDraw.Draw(sheet, "RGBA"), ImageFont.load_default(16)

    def at(across: float, down: float) -> tuple[int, int]:
        return _MARGIN + round(across * width), _MARGIN + round(down * height)

    for tenth in range(11):
        share = tenth / 10
        draw.line([at(share, 0), at(share, 1)], _GRID)
        draw.line([at(0, share), at(1, share)], _GRID)
        draw.text((at(share, 0)[0], _MARGIN // 2), f"{share:g}", "white", font, "mm")
        draw.text((_MARGIN // 2, at(0, share)[1]), f"{share:g}", "white", font, "mm")
    for region in regions:
        draw.rectangle([at(*region.box[:2]), at(*region.box[2:])], (*_REGION, 70), _REGION, 3)
    for number, region in enumerate(regions, 1):
        # The font has no other letters; the number leads to the full name.
        name = unicodedata.normalize("NFKD", region.name[:40]).encode("ascii", "ignore").decode()
        label = f"{number} {printable(name)}"
        left, top = at(*region.box[:2])
        corner = min(left + 6, sheet.width - draw.textlength(label, font) - 6), top + 5
        draw.text(corner, label, _REGION, font, stroke_width=2, stroke_fill="black")
    buffer = io.BytesIO()
    sheet.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def packed_sample(picture: Pixels) -> Pixels:
    """As the bytes of a JPEG."""
    small = cv2.cvtColor(_fitted(picture, _SAMPLE_SIZE), cv2.COLOR_RGB2BGR)
    return np.asarray(cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, 80))[1])


def unpacked_sample(data: Pixels | None) -> Pixels | None:
    if data is None or data.dtype != np.uint8 or not data.size:
        return None
    picture = cv2.imdecode(data.ravel(), cv2.IMREAD_COLOR)
    return None if picture is None else np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))


def _fitted(picture: Pixels, size: tuple[int, int]) -> Pixels:
    scale = min(size[0] / picture.shape[1], size[1] / picture.shape[0])
    width, height = (max(1, round(side * scale)) for side in picture.shape[1::-1])
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(picture, (width, height), interpolation=method))
