"""The figures of some segments, for each judge. docs/results.md defines them."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from glitchwatch.core.kinds import BLACK_SCREEN, FREEZE, HITCH, TEARING, TEMPORAL_KINDS
from glitchwatch.corpus.labels import FLICKERING, Glitch
from glitchwatch.corpus.manifest import HELD_OUT_FAULTS
from glitchwatch.corpus.recording.clips import MIN_AREA
from glitchwatch.evaluate.metrics import Rate, figure_json
from glitchwatch.evaluate.video.matching import TOLERANCE_S, match
from glitchwatch.evaluate.video.segment import Detection, Segment

Figures: TypeAlias = dict[str, Any]
_Pair: TypeAlias = tuple[Glitch, Detection | None]

ONE_SECOND, SINGLE_FRAME = "one_second", "single_frame"
SMALL_SINGLE_FRAME, OTHER_LENGTHS = "small_single_frame", "other_lengths"
LONG, HELD_OUT, FLICKERING_FAULT = "lasting", "held_out", "flickering_fault"
ROWS = (
    *(ONE_SECOND, SINGLE_FRAME, LONG, HELD_OUT, FLICKERING_FAULT),
    *(*TEMPORAL_KINDS, TEARING, SMALL_SINGLE_FRAME, OTHER_LENGTHS),
)

_LASTING = (FREEZE, HITCH, BLACK_SCREEN)  # cannot be reported until they have lasted a while
_ONE_SECOND_S = 0.75, 1.25  # from the first frame to the last, at any likely frame rate
_LONG_S = 10.0
_PROMPT_S = 1.0
_TAIL = 0.025


def row_of(glitch: Glitch) -> str:
    if glitch.made == "temporal":
        return glitch.kind
    if glitch.form in HELD_OUT_FAULTS:
        return HELD_OUT
    if glitch.form.startswith(FLICKERING):
        return FLICKERING_FAULT
    length_s = glitch.end_s - glitch.start_s
    if length_s >= _LONG_S:
        return LONG
    if length_s == 0:
        return SINGLE_FRAME if glitch.area >= MIN_AREA else SMALL_SINGLE_FRAME
    return ONE_SECOND if _ONE_SECOND_S[0] <= length_s <= _ONE_SECOND_S[1] else OTHER_LENGTHS


def figures(segments: Sequence[Segment]) -> Figures:
    games = sorted({segment.game for segment in segments})
    per_game = {game: _group([s for s in segments if s.game == game]) for game in games}
    return _group(segments) | {"per_game": per_game}


def _group(segments: Sequence[Segment]) -> Figures:
    judges = dict.fromkeys(judge for segment in segments for judge in segment.alarms)
    return {
        "clean": _footage([segment for segment in segments if not segment.labelled]),
        "labelled": _footage([segment for segment in segments if segment.labelled]),
        "judges": {
            judge: _judge(judge, [segment for segment in segments if judge in segment.alarms])
            for judge in judges
        },
    }


def _footage(segments: Sequence[Segment]) -> Figures:
    duration_s = sum(segment.duration_s for segment in segments)
    moving_s = sum(segment.moving_s for segment in segments)
    return {
        "stretches": len(segments),
        "frames": sum(segment.frames for segment in segments),
        "duration_s": round(duration_s, 3),
        "moving_share": moving_s / duration_s if duration_s else None,
        "loading_s": round(sum(segment.loading_s for segment in segments), 3),
        "paused_s": round(sum(b - a for segment in segments for a, b in segment.pauses_s), 3),
        "cpu_s": round(sum(segment.cpu_s for segment in segments), 2),
    }


def _judge(judge: str, segments: Sequence[Segment]) -> Figures:
    pairs: list[_Pair] = []
    false: dict[bool, list[Detection]] = {False: [], True: []}
    hours = {False: 0.0, True: 0.0}
    frozen_pauses = []
    for segment in segments:
        outcome = match(segment.glitches, segment.alarms[judge])
        pairs += zip(segment.glitches, outcome.found, strict=True)
        false[segment.labelled] += outcome.false
        hours[segment.labelled] += segment.duration_s / 3600
        frozen_pauses += [_has_freeze(outcome.false, *pause) for pause in segment.pauses_s]
    prompt = [pair for pair in pairs if pair[0].kind not in _LASTING]
    still = [pair for pair in pairs if pair[0].made != "temporal"]
    return {
        "false_per_hour": _per_hour(false[False], hours[False]),
        "false_per_hour_in_labelled": _per_hour(false[True], hours[True]),
        "pauses_called_freezes": _rate(frozen_pauses),
        "rows": _grouped(pairs, [row_of(glitch) for glitch, _ in pairs]),
        "per_kind": _grouped(still, [f"{row_of(g)} {g.made} {g.kind}" for g, _ in still]),
        "per_form": _grouped(pairs, [g.form and f"{g.kind} {g.form}" for g, _ in pairs]),
        "prompt_kinds": _found(prompt),
    }


def _has_freeze(alarms: Iterable[Detection], start_s: float, end_s: float) -> bool:
    return any(
        detection.kind == FREEZE
        and detection.start_s < end_s
        and detection.end_s > start_s + TOLERANCE_S
        for detection in alarms
    )


def _grouped(pairs: Sequence[_Pair], names: Sequence[str]) -> Figures:
    groups = defaultdict(list)
    for pair, name in zip(pairs, names, strict=True):
        groups[name].append(pair)
    return {name: _found(groups[name]) for name in sorted(groups) if name}


def _found(pairs: Sequence[_Pair]) -> Figures:
    hits = [(glitch, detection) for glitch, detection in pairs if detection]
    delays_s = [a.shown_s - g.start_s for g, a in hits if a.shown_s is not None]
    return {
        "found": _rate(detection for _, detection in pairs),
        "start_error_s": _median_and_worst([abs(a.start_s - g.start_s) for g, a in hits]),
        "end_error_s": _median_and_worst([abs(a.end_s - g.end_s) for g, a in hits]),
        "delay_s": _median_and_worst(delays_s),
        "shown_within_1_s": _rate(round(delay_s, 3) <= _PROMPT_S for delay_s in delays_s),
    }


def _rate(outcomes: Iterable[object]) -> Figures:
    return figure_json(Rate.of(outcomes))


def _median_and_worst(values: Sequence[float]) -> Figures | None:
    if not values:
        return None
    return {"median": round(statistics.median(values), 3), "worst": round(max(values), 3)}


def _per_hour(alarms: Sequence[Detection], hours: float) -> Figures:
    count = len(alarms)
    numbers = zip(("value", "low", "high"), (count, *poisson_interval(count)), strict=True)
    return {key: number / hours if hours else None for key, number in numbers} | {
        "count": count,
        "hours": hours,
        "per_kind": dict(Counter(detection.kind for detection in alarms).most_common()),
    }


def poisson_interval(count: int) -> tuple[float, float]:
    """Garwood's exact 95% interval for the mean, which is also right at a count of 0."""
    low = _mean_with(count - 1, 1 - _TAIL) if count else 0.0
    return low, _mean_with(count, _TAIL)


def _mean_with(count: int, chance: float) -> float:
    """The mean at which `count` events or fewer have this chance."""
    low, high = 0.0, 2.0 * count + 10
    for _ in range(40):
        mean = (low + high) / 2
        logs = (k * math.log(mean) - mean - math.lgamma(k + 1) for k in range(count + 1))
        low, high = (mean, high) if sum(map(math.exp, logs)) > chance else (low, mean)
    return low
