"""Clears, recolours or overwrites part of a picture, keeping its format and its palette."""

import io

import numpy as np
from PIL import Image

from benchmarks.builds.tour import Edit

_COLOUR_KEY = 255  # the transparent index, where the file names none


def edited_picture(content: bytes, edit: Edit) -> bytes:
    original = Image.open(io.BytesIO(content))
    picture = original.convert("RGBA") if edit.clear and original.mode != "P" else original.copy()
    box = edit.box or (0, 0, *picture.size)
    part = picture.crop(box)
    if edit.copy_from:
        left, top = edit.copy_from
        part = picture.crop((left, top, left + part.width, top + part.height))
    if edit.clear:
        # Games differ in which index of a palette is transparent, but a sprite's corner has it.
        part = Image.new(part.mode, part.size, part.getpixel((0, 0)) if part.mode == "P" else 0)
    if edit.channels:
        part = _recoloured(part, edit.channels)
    picture.paste(part, box)
    picture.save(file := io.BytesIO(), original.format, quality=95, optimize=False)
    return file.getvalue()


def _key(picture: Image.Image) -> int:
    index = picture.info.get("transparency")
    return index if isinstance(index, int) else _COLOUR_KEY


def _recoloured(picture: Image.Image, channels: tuple[int, int, int]) -> Image.Image:
    if picture.mode != "P":
        bands = picture.split()
        return Image.merge(picture.mode, [*(bands[n] for n in channels), *bands[3:]])
    palette = np.array(picture.getpalette()).reshape(-1, 3)
    distances = np.square(palette[:, None, list(channels)] - palette[None]).sum(axis=2)
    is_key = np.arange(len(palette)) == _key(picture)
    nearest = np.where(is_key, distances.max() + 1, distances).argmin(axis=1)
    table = np.where(is_key, _key(picture), nearest).tolist()
    return picture.point(table + [0] * (256 - len(table)))
