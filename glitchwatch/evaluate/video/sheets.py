"""Contact sheets of a judge's false incidents and misses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from glitchwatch.corpus.labels import Glitch
from glitchwatch.evaluate.contact_sheet import (
    BOX_COLOUR,
    PICTURE_SIZE,
    captioned_tile,
    outline,
    sheet_png,
)
from glitchwatch.evaluate.video.figures import row_of
from glitchwatch.evaluate.video.matching import TOLERANCE_S, match
from glitchwatch.evaluate.video.segment import Detection, Segment
from glitchwatch.evaluate.video.segment_store import SegmentStore

_INSET = 128, 72
_TILES = 36


@dataclass(frozen=True, slots=True)
class _Tile:
    group: tuple[str, str]
    lines: tuple[str, str, str]
    picture: Path
    before: Path | None = None
    box: tuple[float, float, float, float] | None = None


def sheets(
    segments: Sequence[Segment], judge: str, store: SegmentStore
) -> Iterator[tuple[str, bytes]]:
    """Each file's name, and its PNG."""
    false, missed = [], []
    for segment in segments:
        if judge in segment.alarms:
            outcome = match(segment.glitches, segment.alarms[judge])
            false += [_false_tile(segment, detection, store) for detection in outcome.false]
            pairs = zip(segment.glitches, outcome.found, strict=True)
            missed += [_miss_tile(segment, g, judge, store) for g, found in pairs if not found]
    note = "The inset is the last clean frame."
    yield f"false-incidents-{judge}.png", _png(false, f"false incidents ({judge}). {note}")
    yield f"misses-{judge}.png", _png(missed, f"misses ({judge}), each at its first frame.")


def _false_tile(segment: Segment, detection: Detection, store: SegmentStore) -> _Tile:
    lines = (
        f"{detection.kind}, score {detection.score or 0:.3f}",
        f"{segment.name}, {detection.start_s:.2f} to {detection.end_s:.2f} s",
        _nearby("labelled", detection, segment.glitches) if segment.labelled else "clean footage",
    )
    picture = store.picture(segment, detection.picture or "")
    before = store.picture(segment, detection.before) if detection.before else None
    return _Tile((segment.game, detection.kind), lines, picture, before, detection.box)


def _miss_tile(segment: Segment, glitch: Glitch, judge: str, store: SegmentStore) -> _Tile:
    lines = (
        f"{glitch.made} {glitch.kind} {glitch.form}, area {glitch.area:.2f}",
        f"{segment.name}, {glitch.start_s:.2f} to {glitch.end_s:.2f} s",
        _nearby("reported", glitch, segment.alarms[judge]),
    )
    return _Tile((row_of(glitch), glitch.made), lines, store.picture(segment, glitch.picture or ""))


def _nearby(verb: str, span: Detection | Glitch, others: Sequence[Detection | Glitch]) -> str:
    near = [
        f"{other.kind} {other.start_s:.1f} to {other.end_s:.1f}"
        for other in others
        if other.start_s - TOLERANCE_S <= span.end_s and span.start_s <= other.end_s + TOLERANCE_S
    ]
    return f"{verb} there: {', '.join(near) or 'nothing'}"


def _png(tiles: Sequence[_Tile], what: str) -> bytes:
    chosen = _interleaved(tiles)[:_TILES]
    return sheet_png(f"{len(chosen)} of {len(tiles)} {what}", [_drawn(tile) for tile in chosen])


def _interleaved(tiles: Sequence[_Tile]) -> list[_Tile]:
    """So that one game or kind cannot fill the sheet."""
    groups = defaultdict(list)
    for tile in tiles:
        groups[tile.group].append(tile)
    turns = [turn for group in groups.values() for turn in enumerate(group)]
    return [tile for _, tile in sorted(turns, key=lambda turn: turn[0])]


def _drawn(tile: _Tile) -> Image.Image:
    image = captioned_tile(*tile.lines)
    with suppress(OSError):  # a picture that was deleted leaves its caption
        picture = _shrunk(tile.picture, PICTURE_SIZE)
        if tile.box:
            outline(picture, tile.box, BOX_COLOUR, 2)
        image.paste(picture)
        if tile.before:
            image.paste(_shrunk(tile.before, _INSET), (PICTURE_SIZE[0] - _INSET[0], 0))
    return image


def _shrunk(path: Path, size: tuple[int, int]) -> Image.Image:
    with Image.open(path) as image:
        image.thumbnail(size, Image.Resampling.BOX)
        return image.convert("RGB")
