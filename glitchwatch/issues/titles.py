"""A line that distinguishes one issue from another."""

from collections.abc import Sequence

from glitchwatch.core.kinds import BLACK_SCREEN, FREEZE, HITCH, MANUAL, REGRESSION, TEARING
from glitchwatch.core.state import level_of
from glitchwatch.issues.crashes import fatal_lines
from glitchwatch.store.record import CrashRecord, IncidentRecord
from glitchwatch.store.scrubber import scrub

_MAX_QUOTE_LENGTH = 60  # characters
_WHOLE_PICTURE_SHARE = 0.6
_NAMES = {REGRESSION: "Differs from the baseline"}  # "regression" reads like the status regressed
_PLACES = (
    ("at the top left", "at the top", "at the top right"),
    ("on the left", "in the middle", "on the right"),
    ("at the bottom left", "at the bottom", "at the bottom right"),
)


def title(kind: str, best: IncidentRecord, records: Sequence[IncidentRecord]) -> str:
    if best.title:
        return best.title
    level = level_of(best.context)
    where = f" in {_short(level)}" if level else ""
    name = _NAMES.get(kind) or kind.replace("_", " ").capitalize()
    if best.crash:
        return ": ".join([_ending(best.crash) + where, *map(_short, fatal_lines(best.crash))])
    if kind == MANUAL:
        notes = [_short(note.text) for note in best.notes[:1]]
        return ": ".join([f"Marked by the tester{where}", *notes])
    if kind in (FREEZE, HITCH, BLACK_SCREEN):
        longest_s = max(record.end_s - record.start_s for record in records)
        return f"{name} of {'up to ' * (len(records) > 1)}{longest_s:.1f} s{where}"
    return name if kind == TEARING else f"{name} {_place(best.box)}{where}"


def _ending(crash: CrashRecord) -> str:
    if crash.cause == "hang":
        return "Hang"
    if crash.signal is not None:
        return f"Crash ({crash.signal})"
    status = crash.exit_status
    if status is None:
        return "Crash"
    return f"Crash (exit status {status if abs(status) < 1 << 16 else hex(status & 0xFFFFFFFF)})"


def _place(box: tuple[float, float, float, float]) -> str:
    left, top, right, bottom = box
    if (right - left) * (bottom - top) >= _WHOLE_PICTURE_SHARE:
        return "across the picture"
    row, column = (int(min(2, max(0, 1.5 * edges))) for edges in (top + bottom, left + right))
    return _PLACES[row][column]


def _short(text: str) -> str:
    text = " ".join(scrub(text).split())  # before it is cut
    return text if len(text) <= _MAX_QUOTE_LENGTH else f"{text[: _MAX_QUOTE_LENGTH - 3]}..."
