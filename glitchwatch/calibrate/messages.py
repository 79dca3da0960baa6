"""What `calibrate` says of the footage that it was given."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from glitchwatch.calibrate.footage import MAX_EXAMPLES, Footage, Sighting
from glitchwatch.report import wording

_ENOUGH_FRAMES = 120  # a minute of moving play
_MAX_LISTED = 8


def warnings(footage: Footage) -> Iterator[str]:
    if footage.left_out:
        yield (
            f"What looks plainly glitched was not learned: {_places(footage.left_out)}. If the "
            "game is meant to look so, add --trust."
        )
    if footage.learned:
        full = f" Only the first {MAX_EXAMPLES} were kept." if footage.is_full else ""
        yield (
            f"Learned {wording.count(len(footage.learned), 'incident')} as intended, so repeats "
            f"will be silenced: {_places(footage.learned)}.{full} If those are glitches, calibrate "
            "without them."
        )
    if footage.frames < _ENOUGH_FRAMES:
        yield (
            f"Only {wording.count(footage.frames, 'different frame')} were learned from, so expect "
            "false alarms where the game looks otherwise. A few minutes, with every level and "
            "menu, do better."
        )


def listed(sightings: Iterable[Sighting]) -> list[dict[str, Any]]:
    return [
        {
            "source": each.source,
            "time_s": round(each.span_s[0], 3) if each.span_s else None,
            "kind": each.kind,
        }
        for each in sightings
    ]


def _places(sightings: Sequence[Sighting]) -> str:
    places, more = [_place(each) for each in sightings[:_MAX_LISTED]], len(sightings) - _MAX_LISTED
    return "; ".join([*places, f"and {more} more"] if more > 0 else places)


def _place(sighting: Sighting) -> str:
    when = f" {wording.span(*sighting.span_s)}" if sighting.span_s else ""
    return f"{sighting.source}{when} ({sighting.kind})"
