"""How much a glitch would trouble a player. docs/formats.md has the table."""

from glitchwatch.core.kinds import BLACK_SCREEN, CRASH, FREEZE, HITCH, MANUAL

LOW, MEDIUM, HIGH, CRITICAL = SEVERITIES = "low", "medium", "high", "critical"

_BRIEF_S = 0.25
_LONG_HITCH_S = 1.0
_ENDLESS_S = 9.0  # an incident's severity is settled after 10 s
_SMALL, _LARGE, _MOST = 0.02, 0.25, 0.5  # of the picture


def severity(kind: str, area: float, length_s: float | None) -> str:
    """With no length, nothing says that the glitch ever went away."""
    brief = length_s is not None and length_s < _BRIEF_S
    endless = length_s is not None and length_s >= _ENDLESS_S
    if kind == MANUAL:
        return MEDIUM
    if kind == CRASH:
        return CRITICAL
    if kind in (FREEZE, BLACK_SCREEN):
        return CRITICAL if endless else HIGH
    if kind == HITCH:
        return LOW if brief else MEDIUM if (length_s or 0) < _LONG_HITCH_S else HIGH
    if brief:
        return MEDIUM if area >= _LARGE else LOW
    if endless and area >= _MOST:
        return CRITICAL
    return HIGH if area >= _LARGE else MEDIUM if area >= _SMALL else LOW
