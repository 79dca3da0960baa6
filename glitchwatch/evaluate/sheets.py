"""Contact sheets of a model's worst mistakes."""

import io
from collections import defaultdict
from dataclasses import dataclass

from PIL import Image, ImageDraw, ImageFont

from glitchwatch.core.box import Box
from glitchwatch.core.frame import Pixels
from glitchwatch.evaluate.records import Record

_TILE_WIDTH, _TILE_HEIGHT = 480, 270
_COLUMNS, _TILES = 4, 24
_LINE, _GAP = 18, 8
_BACKGROUND, _TEXT, _MASK_COLOUR, _BOX_COLOUR = "#202020", "#f0f0f0", "#00e5ff", "#ff9100"


def thumbnail(picture: Pixels) -> bytes:
    """A tile as JPEG, so that a mistake costs kilobytes to keep whatever the frame's size."""
    image = Image.fromarray(picture)
    image.thumbnail((_TILE_WIDTH, _TILE_HEIGHT), Image.Resampling.BOX, reducing_gap=1)
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=92)
    return encoded.getvalue()


@dataclass(frozen=True, slots=True)
class _Mistake:
    record: Record
    jpeg: bytes
    badness: float


class Sheet:
    """One model's misses, or its false alarms.

    Kinds (for misses) or games (for false alarms) take turns, or the hardest would fill the sheet.
    """

    def __init__(self, label: str, *, misses: bool) -> None:
        self.file_name = f"{'misses' if misses else 'false-alarms'}-{label}.png"
        self._label, self._misses = label, misses
        self._groups: defaultdict[tuple[str, str], list[_Mistake]] = defaultdict(list)
        self._count = 0

    def offer(self, record: Record, jpeg: bytes) -> None:
        truth, score = record.truth, record.verdicts[self._label].score
        if truth.glitched != self._misses or not record.is_mistake_of(self._label):
            return
        self._count += 1
        group = self._groups[truth.set, truth.folder or truth.fault or truth.kind or truth.game]
        group.append(_Mistake(record, jpeg, -score if self._misses else score))
        group.sort(key=lambda mistake: -mistake.badness)
        del group[_TILES:]

    def worst(self) -> list[Record]:
        """What the sheet shows, in its order."""
        return [mistake.record for mistake in self._chosen()]

    def png(self) -> bytes:
        chosen = self._chosen()
        across, down = _TILE_WIDTH + _GAP, _TILE_HEIGHT + 3 * _LINE + _GAP
        rows = -(-len(chosen) // _COLUMNS)
        sheet = Image.new("RGB", (_COLUMNS * across + _GAP, rows * down + 2 * _LINE), _BACKGROUND)
        what = "misses" if self._misses else "false alarms"
        title = f"{self._label}: {len(chosen)} of {self._count} {what}."
        _write(sheet, _GAP, _GAP, f"{title} Orange: the model's box. Blue: the glitch's bounds.")
        for index, mistake in enumerate(chosen):
            row, column = divmod(index, _COLUMNS)
            sheet.paste(self._tile(mistake), (_GAP + column * across, 2 * _LINE + row * down))
        encoded = io.BytesIO()
        sheet.save(encoded, "PNG", compress_level=3)
        return encoded.getvalue()

    def _chosen(self) -> list[_Mistake]:
        in_turns = [turn for group in self._groups.values() for turn in enumerate(group)]
        in_turns.sort(key=lambda turn: (turn[0], -turn[1].badness))
        return sorted((mistake for _, mistake in in_turns[:_TILES]), key=lambda m: -m.badness)

    def _tile(self, mistake: _Mistake) -> Image.Image:
        truth, verdict = mistake.record.truth, mistake.record.verdicts[self._label]
        picture = Image.open(io.BytesIO(mistake.jpeg))
        if mistake.record.mask_box:
            _outline(picture, mistake.record.mask_box, _MASK_COLOUR, 3)
        _outline(picture, verdict.box, _BOX_COLOUR, 1 if self._misses else 2)
        tile = Image.new("RGB", (_TILE_WIDTH, _TILE_HEIGHT + 3 * _LINE), _BACKGROUND)
        tile.paste(picture)
        what = truth.folder or f"{truth.set} {truth.fault or truth.kind or ''}".strip()
        said = f"score {verdict.score:.4f}, likeliest kind {verdict.kind}"
        for line, text in enumerate([f"{truth.game}: {what}", said, truth.path[-64:]]):
            _write(tile, 0, _TILE_HEIGHT + line * _LINE, text)
        return tile


def _outline(picture: Image.Image, box: Box, colour: str, width: int) -> None:
    right, bottom = picture.width - 1, picture.height - 1
    edges = box.left * right, box.top * bottom, box.right * right, box.bottom * bottom
    ImageDraw.Draw(picture).rectangle(edges, outline=colour, width=width)


def _write(image: Image.Image, left: int, top: int, text: str) -> None:
    # Pillow's own font has little beyond ASCII, and an escape says more than an empty square.
    spelled = text.encode("unicode_escape").decode()
    ImageDraw.Draw(image).text((left, top), spelled, _TEXT, ImageFont.load_default(_LINE - 4))
