"""Contact sheets, for looking through a corpus before trusting it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from PIL import Image, ImageDraw, ImageOps

from glitchwatch.corpus.files import writing
from glitchwatch.corpus.manifest import Corpus, Game, read_rgb

_Item = TypeVar("_Item")

_TILE = (256, 144)
_CAPTION_ROWS = 14
_COLUMNS = 6
_TILES = 72


def write_sheets(corpus: Corpus, folder: Path) -> Iterator[Path]:
    """A sheet of each game's stills, one of its faults, and one of the extra pictures."""
    for game in corpus.games:
        if game.stills:
            tiles = [(s.path, f"{s.scene} {s.time_s:g} s") for s in spread(game.stills, _TILES)]
            yield write_sheet(tiles, folder / f"{game.name}-stills.jpg")
        if game.faults:
            yield write_sheet(_fault_tiles(game), folder / f"{game.name}-faults.jpg")
    if corpus.pictures:
        tiles = [(path, path.parent.name) for path in spread(corpus.pictures, _TILES)]
        yield write_sheet(tiles, folder / "pictures.jpg")


def spread(items: Sequence[_Item], count: int) -> list[_Item]:
    """At most `count` items, evenly spaced."""
    count = min(count, len(items))
    return [items[i * len(items) // count] for i in range(count)]


def write_sheet(tiles: Sequence[tuple[Path, str]], path: Path, columns: int = _COLUMNS) -> Path:
    width, height = _TILE[0], _TILE[1] + _CAPTION_ROWS
    sheet = Image.new("RGB", (columns * width, -(-len(tiles) // columns) * height), "#303030")
    draw = ImageDraw.Draw(sheet)
    for index, (picture, caption) in enumerate(tiles):
        left, top = index % columns * width, index // columns * height
        tile = ImageOps.contain(Image.fromarray(read_rgb(picture)), _TILE, Image.Resampling.BOX)
        sheet.paste(tile, (left, top + _CAPTION_ROWS))
        draw.text((left + 2, top + 1), caption[:44], "white")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        sheet.save(path, quality=88)
    return path


def _fault_tiles(game: Game) -> list[tuple[Path, str]]:
    faults = spread(sorted(game.faults, key=lambda fault: fault.name), _TILES // 3)
    return [
        tile
        for fault in faults
        for tile in (
            (fault.clean, fault.clean.stem),
            (fault.path, fault.name),
            (fault.mask, f"{fault.area:.0%} of the picture"),
        )
    ]
