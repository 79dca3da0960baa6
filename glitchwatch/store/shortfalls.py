"""Why a run, or one input of it, cannot be called clean though nothing was found."""

from collections import defaultdict
from collections.abc import Sequence

from glitchwatch.store.record import RunRecord, StreamRecord

# Play may be this share of the time or, in a long run with breaks, this long.
ENOUGH_PLAY, ENOUGH_PLAY_S = 0.25, 60.0
ENOUGH_IN_BASELINE = 0.25
ENOUGH_COMPARED_S = 2.0  # a change must last so long to be reported
STARTING_S = 15  # a game's launch, which is not held against a short run
INTERRUPTED = "The scan was interrupted before its last input."

_MAX_NAMED = 5


def lack_of_play(
    streams: Sequence[StreamRecord],
    share: float = ENOUGH_PLAY,
    most_s: float = ENOUGH_PLAY_S,
    least_s: float = 0,
) -> str | None:
    """The cause and remedy, as sentences. None if enough of `least_s` or more was play."""
    played_s = sum(stream.play_s for stream in streams)
    duration_s = max(least_s, sum(stream.duration_s for stream in streams))
    if played_s and played_s >= min(most_s, share * duration_s):
        return None
    return (
        f"Only {played_s:,.1f} s of {duration_s:,.1f} s was play. The rest was black, still, out of"
        " view, or a menu or loading screen. Check that the source shows the game being played."
    )


def baseline_share(streams: Sequence[StreamRecord]) -> float | None:
    """A screenshot takes no time, so it counts as a second. None with no baseline."""
    if all(stream.baseline_coverage is None for stream in streams):
        return None
    weights = [stream.examined_s or stream.frames_examined for stream in streams]
    known = (
        weight * (s.baseline_coverage or 0) for weight, s in zip(weights, streams, strict=True)
    )
    return sum(known) / (sum(weights) or 1)


def lack_of_baseline(share: float | None, of: str = "the time") -> str | None:
    """The cause and remedy, as sentences."""
    if share is None or share >= ENOUGH_IN_BASELINE:
        return None
    return (
        f"The baseline has the view for only {int(share * 100)}% of {of}, which is too little to "
        "compare. It may be of another game, route or screen shape. Give the right one, or make a "
        "new one with --save-baseline."
    )


def too_brief_to_compare(video: StreamRecord) -> str | None:
    """The cause and remedy, as sentences."""
    share = video.baseline_coverage
    if share is None or video.examined_s * share >= ENOUGH_COMPARED_S:
        return None
    if share < ENOUGH_IN_BASELINE and video.examined_s >= ENOUGH_COMPARED_S:
        return None  # its length is not the cause
    return (
        f"Under {ENOUGH_COMPARED_S:g} s of it could be compared with the baseline, which is too "
        "short for a change to show. Give a longer video, or screenshots."
    )


def unknown_screenshots(streams: Sequence[StreamRecord]) -> str | None:
    """They are judged together, since a build may well have a new one."""
    screenshots = [stream for stream in streams if stream.source.type == "screenshot"]
    return lack_of_baseline(baseline_share(screenshots), "the pictures")


def losses(run: RunRecord) -> list[str]:
    found = []
    if failed := sum(stream.frames_failed for stream in run.streams):
        found.append(
            f"The model or a detector failed on {failed:,} frames. Its message says what to do."
        )
    if unsaved := run.incidents_unsaved:
        found.append(f"{unsaved:,} incident{'s' * (unsaved > 1)} could not be saved.")
    return found


def scan_shortfalls(run: RunRecord) -> list[str]:
    errors = [stream.error for stream in run.streams if stream.error]
    if len(errors) > _MAX_NAMED:
        errors[_MAX_NAMED:] = [f"And {len(errors) - _MAX_NAMED:,} more inputs failed."]
    return [*errors, *losses(run)]


def live_shortfalls(run: RunRecord) -> list[str]:
    """Each source must show play, or one rig that works would hide another that is black."""
    if not any(stream.frames_examined for stream in run.streams):
        return [
            *losses(run),
            "No frame was examined. Check the source, and run `glitchwatch doctor`.",
        ]
    by_source: dict[tuple[str | None, str], list[StreamRecord]] = defaultdict(list)
    for stream in run.streams:
        by_source[stream.game, stream.source.name].append(stream)
    unknown = [*filter(None, [lack_of_baseline(baseline_share(run.streams))])]
    if run.incidents and len(by_source) == 1:
        return [*losses(run), *unknown]
    lacks = [
        f"{name or game or 'The game'}: {why}"
        for (game, name), own in by_source.items()
        if (why := lack_of_play(own))
    ]
    clock_s = (run.ended - run.started).total_seconds() - STARTING_S
    if not (lacks or run.incidents) and (why := lack_of_play(run.streams, least_s=clock_s)):
        lacks.append(why)
    return [*losses(run), *(lacks or unknown)]
