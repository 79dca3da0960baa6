"""Faults of the capture rather than of the game. Each is told once, and is no incident."""

from glitchwatch.core.frame import NS_PER_S
from glitchwatch.motion.view import View

ONLY_BLACK = (
    "The capture has shown nothing but black. Remote Desktop, protected video and exclusive "
    "fullscreen can cause that: try borderless mode, or an engine hook."
)
NEVER_MOVED = (
    "The picture has not changed since the capture began. Check that the source is the game and "
    "not the desktop behind it; exclusive fullscreen may need borderless mode."
)

_BLACK_NS = 3 * NS_PER_S
_STILL_NS = 5 * NS_PER_S


class SourceCheck:
    def __init__(self, captured: bool) -> None:
        """An engine's frames are not `captured`: they cannot be the desktop's."""
        self._captured = captured
        self._first_ns: int | None = None
        self.was_lit = self._moved = self._told = False

    def see(self, view: View, changed: bool) -> None:
        if self._first_ns is None:
            self._first_ns = view.frame.time_ns
        self._moved |= changed and self.was_lit
        self.was_lit |= not view.is_black

    def warning(self, now_ns: int) -> str | None:
        """At most one in a stream."""
        if self._told or self._first_ns is None:
            return None
        text = self._warning_text(now_ns - self._first_ns)
        self._told = text is not None
        return text

    def _warning_text(self, age_ns: int) -> str | None:
        if not self.was_lit:
            return ONLY_BLACK if age_ns >= _BLACK_NS else None
        if self._captured and not self._moved:
            return NEVER_MOVED if age_ns >= _STILL_NS else None
        return None
