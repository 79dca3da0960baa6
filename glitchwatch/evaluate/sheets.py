"""Contact sheets of a model's worst mistakes."""

import io
from collections import defaultdict
from dataclasses import dataclass

from PIL import Image

from glitchwatch.core.frame import Pixels
from glitchwatch.evaluate.contact_sheet import (
    BOX_COLOUR,
    PICTURE_SIZE,
    captioned_tile,
    outline,
    sheet_png,
)
from glitchwatch.evaluate.records import Record

_TILES = 24
_MASK_COLOUR = "#00e5ff"


def thumbnail(picture: Pixels) -> bytes:
    """A tile as JPEG, so that a mistake costs kilobytes to keep whatever the frame's size."""
    image = Image.fromarray(picture)
    image.thumbnail(PICTURE_SIZE, Image.Resampling.BOX, reducing_gap=1)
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
        what = "misses" if self._misses else "false alarms"
        title = f"{self._label}: {len(chosen)} of {self._count} {what}."
        legend = "Orange: the model's box. Blue: the glitch's bounds."
        return sheet_png(f"{title} {legend}", [self._tile(mistake) for mistake in chosen])

    def _chosen(self) -> list[_Mistake]:
        in_turns = [turn for group in self._groups.values() for turn in enumerate(group)]
        in_turns.sort(key=lambda turn: (turn[0], -turn[1].badness))
        return sorted((mistake for _, mistake in in_turns[:_TILES]), key=lambda m: -m.badness)

    def _tile(self, mistake: _Mistake) -> Image.Image:
        truth, verdict = mistake.record.truth, mistake.record.verdicts[self._label]
        picture = Image.open(io.BytesIO(mistake.jpeg))
        if mistake.record.mask_box:
            outline(picture, mistake.record.mask_box, _MASK_COLOUR, 3)
        outline(picture, verdict.box, BOX_COLOUR, 1 if self._misses else 2)
        what = truth.folder or f"{truth.set} {truth.fault or truth.kind or ''}".strip()
        answer = f"score {verdict.score:.4f}, likeliest kind {verdict.kind}"
        tile = captioned_tile(f"{truth.game}: {what}", answer, truth.path[-64:])
        tile.paste(picture)
        return tile
