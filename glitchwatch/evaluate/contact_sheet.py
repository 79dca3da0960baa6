"""The layout of an evaluation's contact sheets: captioned pictures in a grid."""

import io
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

PICTURE_SIZE = _WIDTH, _HEIGHT = 480, 270
BOX_COLOUR = "#ff9100"

_COLUMNS, _LINE, _GAP = 4, 18, 8
_TILE_HEIGHT = _HEIGHT + 3 * _LINE
_BACKGROUND, _TEXT = "#202020", "#f0f0f0"


def sheet_png(title: str, tiles: Sequence[Image.Image]) -> bytes:
    across, down = _WIDTH + _GAP, _TILE_HEIGHT + _GAP
    rows = -(-len(tiles) // _COLUMNS)
    sheet = Image.new("RGB", (_COLUMNS * across + _GAP, rows * down + 2 * _LINE), _BACKGROUND)
    _write(sheet, _GAP, _GAP, title)
    for index, tile in enumerate(tiles):
        row, column = divmod(index, _COLUMNS)
        sheet.paste(tile, (_GAP + column * across, 2 * _LINE + row * down))
    encoded = io.BytesIO()
    sheet.save(encoded, "PNG", compress_level=1)
    return encoded.getvalue()


def captioned_tile(*lines: str) -> Image.Image:
    """With up to three lines, under the room for a picture."""
    tile = Image.new("RGB", (_WIDTH, _TILE_HEIGHT), _BACKGROUND)
    for number, line in enumerate(lines):
        _write(tile, 0, _HEIGHT + number * _LINE, line)
    return tile


def outline(picture: Image.Image, box: Sequence[float], colour: str, width: int) -> None:
    sides = (picture.width - 1, picture.height - 1) * 2
    edges = [edge * side for edge, side in zip(box, sides, strict=True)]
    ImageDraw.Draw(picture).rectangle(edges, outline=colour, width=width)


def _write(image: Image.Image, left: int, top: int, text: str) -> None:
    # Pillow's own font has little beyond ASCII, and an escape says more than an empty square.
    escaped = text.encode("unicode_escape").decode()
    ImageDraw.Draw(image).text((left, top), escaped, _TEXT, ImageFont.load_default(_LINE - 4))
