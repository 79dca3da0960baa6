"""Whether a live stream is being watched properly, in a tester's words."""

from glitchwatch.daemon.stream import StreamStatus
from glitchwatch.report.wording import clock, count, percent

_STATE_PROBLEMS = {
    "down": "the capture is down",
    "silent": "the game has stopped sending",
    "hidden": "the game's window is hidden",
}
_ENOUGH_EXAMINED = 0.75  # below it, a report is inconclusive
_SETTLED_S = 10  # before which the share examined says little


def problems(stream: StreamStatus) -> list[str]:
    seen = stream.account
    is_behind = seen.duration_s > _SETTLED_S and _share(stream) < _ENOUGH_EXAMINED
    found = (
        _STATE_PROBLEMS.get(stream.state),
        seen.frames_failed and f"the detector failed on {count(seen.frames_failed, 'frame')}",
        is_behind and "too little is being examined",
        seen.frames_unrecorded and f"clips lack {count(seen.frames_unrecorded, 'frame')}",
    )
    return [text for text in found if text]


def examined(stream: StreamStatus) -> str:
    duration_s = stream.account.duration_s
    return f"{percent(_share(stream))} of {clock(duration_s)}" if duration_s else "nothing yet"


def _share(stream: StreamStatus) -> float:
    return stream.account.examined_s / (stream.account.duration_s or 1)
