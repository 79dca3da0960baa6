"""A contact sheet of what was painted."""

import random
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from glitchwatch.core.box import box_of
from glitchwatch.core.frame import Pixels
from glitchwatch.core.kinds import SINGLE_FRAME_KINDS, TEMPORAL_KINDS
from glitchwatch.core.text import printable
from glitchwatch.glitchify.batch.layers import Layers, result

MAX_TILES = 48
_COLUMNS = 3
_PICTURE = (400, 225)
_DETAIL = (120, 225)
_CAPTION_PX, _GAP_PX = 36, 8
_TILE = (_PICTURE[0] + 2 + _DETAIL[0], _PICTURE[1] + _CAPTION_PX)
_BACKGROUND, _MARK = (24, 24, 24), (255, 220, 0)


class Sheet:
    """Keeps an even sample of the glitches, however many there are."""

    def __init__(self) -> None:
        self._tiles: list[tuple[int, Image.Image]] = []
        self._offered = 0
        self._random = random.Random(0)

    def __bool__(self) -> bool:
        return bool(self._tiles)

    def add(self, picture: Pixels, layers: Layers, caption: str) -> None:
        if not layers:
            return
        self._offered += 1
        place = len(self._tiles)
        if place == MAX_TILES:
            place = self._random.randrange(self._offered)
        if place < MAX_TILES:
            rank = (SINGLE_FRAME_KINDS + TEMPORAL_KINDS).index(next(iter(layers)).kind)
            self._tiles[place : place + 1] = [(rank, _tile(picture, layers, caption))]

    def save(self, file: BinaryIO) -> None:
        across, down = _TILE[0] + _GAP_PX, _TILE[1] + _GAP_PX
        columns, rows = min(_COLUMNS, len(self._tiles)), -(-len(self._tiles) // _COLUMNS)
        sheet = Image.new("RGB", (columns * across + _GAP_PX, rows * down + _GAP_PX), _BACKGROUND)
        for index, (_, tile) in enumerate(sorted(self._tiles, key=lambda pair: pair[0])):
            row, column = divmod(index, _COLUMNS)
            sheet.paste(tile, (column * across + _GAP_PX, row * down + _GAP_PX))
        sheet.save(file, "JPEG", quality=85, subsampling=0)


def _tile(picture: Pixels, layers: Layers, caption: str) -> Image.Image:
    """The frame with its boxes, beside a detail at full size, since thin kinds shrink away."""
    image = Image.fromarray(result(picture, layers))
    zoom = min(_PICTURE[0] / image.width, _PICTURE[1] / image.height)
    size = max(1, round(image.width * zoom)), max(1, round(image.height * zoom))
    tile = Image.new("RGB", _TILE, _BACKGROUND)
    tile.paste(image.resize(size, Image.Resampling.BOX))
    tile.paste(_detail(image, layers), (_PICTURE[0] + 2, 0))
    draw = ImageDraw.Draw(tile)
    for painted in layers.values():
        edges = np.array(box_of(painted.mask, digits=5)) * np.tile(np.array(size) - 1, 2)
        draw.rectangle(edges.tolist(), outline=_MARK)
    kinds = " + ".join(glitch.kind for glitch in layers)
    draw.text((0, _PICTURE[1] + 2), kinds, _MARK, ImageFont.load_default(16))
    draw.text((0, _PICTURE[1] + 21), printable(caption)[-80:], "silver", ImageFont.load_default(12))
    return tile


def _detail(image: Image.Image, layers: Layers) -> Image.Image:
    places = np.flatnonzero(next(reversed(layers.values())).evidence)
    y, x = divmod(int(places[len(places) // 2]), image.width)
    width, height = min(_DETAIL[0], image.width), min(_DETAIL[1], image.height)
    left = min(max(0, x - width // 2), image.width - width)
    top = min(max(0, y - height // 2), image.height - height)
    return image.crop((left, top, left + width, top + height))
