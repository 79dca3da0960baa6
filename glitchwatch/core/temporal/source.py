"""Faults of the capture rather than of the game. Each is told once, and is no incident."""

from glitchwatch.core.channels import strongest_channel
from glitchwatch.core.frame import NS_PER_S
from glitchwatch.core.temporal.view import View, share_over

ONLY_BLACK = (
    "The capture has shown nothing but black. Remote Desktop, protected video and exclusive "
    "fullscreen can cause that: try borderless mode, or an engine hook."
)
NEVER_MOVED = (
    "The picture has not changed since the capture began. Check that the source is the game and "
    "not the desktop behind it; exclusive fullscreen may need borderless mode."
)
OVEREXPOSED = (
    "Much of the picture is pure white or fully saturated. If the game does not look like that, "
    "the capture is overexposed, as happens with HDR on: switch HDR off, or use an engine hook."
)

_BLACK_NS = 3 * NS_PER_S
_STILL_NS = 5 * NS_PER_S
_EXPOSURE_NS = 3 * NS_PER_S
_CLIPPED = 250
_CLIPPED_SHARE = 0.15  # of the picture
_USUALLY = 0.7  # of the frames so far


class SourceCheck:
    def __init__(self, captured: bool) -> None:
        """An engine's frames are not `captured`: they cannot be the desktop's, or washed out."""
        self._captured = captured
        self._first_ns: int | None = None
        self._pictures = self._clipped = 0  # leaving out black ones
        self._moved = self._told = False

    @property
    def overexposed(self) -> bool:
        return self._captured and self._clipped > _USUALLY * self._pictures

    @property
    def was_lit(self) -> bool:
        return self._pictures > 0

    def see(self, view: View, changed: bool) -> None:
        if self._first_ns is None:
            self._first_ns = view.frame.time_ns
        self._moved |= changed and self._pictures > 0
        if not view.is_black:
            self._pictures += 1
            self._clipped += share_over(strongest_channel(view.colour), _CLIPPED) > _CLIPPED_SHARE

    def warning(self, now_ns: int) -> str | None:
        """At most one in a stream."""
        if self._told or self._first_ns is None:
            return None
        text = self._complaint(now_ns - self._first_ns)
        self._told = text is not None
        return text

    def _complaint(self, age_ns: int) -> str | None:
        if not self._pictures:
            return ONLY_BLACK if age_ns >= _BLACK_NS else None
        if self._captured and not self._moved:
            return NEVER_MOVED if age_ns >= _STILL_NS else None
        return OVEREXPOSED if self.overexposed and age_ns >= _EXPOSURE_NS else None
