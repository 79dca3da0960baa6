"""What `calibrate` says of the footage that it was given."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from glitchwatch.detectors.calibration.effects import MOST_EFFECTS, EffectLog
from glitchwatch.detectors.calibration.fitting import Fit, Shot
from glitchwatch.report import wording

_ENOUGH_SHOTS = 120  # a minute of moving play
_ONE_STRETCH_S = 1.5
_MAX_LISTED = 8


def warnings(fit: Fit) -> list[str]:
    total, lines = len(fit.learned) + len(fit.left_out), []
    if fit.left_out:
        lines.append(
            f"The footage looks glitched in {len(fit.left_out)} of {total} frames, which were not "
            f"learned: {_places(fit.left_out)}. If the game is meant to look so, add --trust."
        )
    if fit.doubtful:
        lines.append(
            f"The model flags {len(fit.doubtful)} of {total} frames that were learned as the "
            f"game's own look: {_places(fit.doubtful)}. If those are glitches, calibrate without "
            "them."
        )
    if len(fit.learned) < _ENOUGH_SHOTS:
        lines.append(
            f"Only {wording.count(len(fit.learned), 'different frame')} were learned, so expect "
            "false alarms where the game looks otherwise. A few minutes, with every level and "
            "menu, do better."
        )
    return lines


def listed(shots: Mapping[Shot, str]) -> list[dict[str, Any]]:
    return [{"source": s.source, "time_s": s.time_s, "kind": kind} for s, kind in shots.items()]


def effect_warnings(log: EffectLog) -> list[str]:
    if not (found := log.occurrences):
        return []
    places = [
        f"{each.source} {wording.span(each.time_s, each.time_s + each.effect.length_s)} "
        f"({each.effect.kind})"
        for each in found
    ]
    full = f" Only the first {MOST_EFFECTS} were kept." if log.is_full else ""
    return [
        f"Learned {wording.count(len(found), 'effect')} as intended, so similar ones will not be "
        f"reported: {_first_few(places)}.{full} If those are glitches, calibrate without them."
    ]


def listed_effects(log: EffectLog) -> list[dict[str, Any]]:
    return [
        {"source": each.source, "time_s": round(each.time_s, 3), "kind": each.effect.kind}
        for each in log.occurrences
    ]


def _first_few(places: Sequence[str]) -> str:
    more = len(places) - _MAX_LISTED
    return "; ".join([*places[:_MAX_LISTED], f"and {more} more"] if more > 0 else places)


def _places(shots: Mapping[Shot, str]) -> str:
    stretches: list[list[Shot]] = []
    for last, shot in itertools.pairwise([None, *shots]):
        assert shot
        is_near = last and _seconds(shot) - _seconds(last) <= _ONE_STRETCH_S
        if last and last.source == shot.source and is_near:
            stretches[-1].append(shot)
        else:
            stretches.append([shot])
    return _first_few([_place(stretch, shots) for stretch in stretches])


def _seconds(shot: Shot) -> float:
    return shot.time_s or 0.0


def _place(stretch: Sequence[Shot], kinds: Mapping[Shot, str]) -> str:
    first, kind = stretch[0], Counter(kinds[shot] for shot in stretch).most_common(1)[0][0]
    when = "" if first.time_s is None else f" {wording.span(first.time_s, _seconds(stretch[-1]))}"
    return f"{first.source}{when} ({kind})"
