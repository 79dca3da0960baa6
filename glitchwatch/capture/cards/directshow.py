"""Capture cards on Windows."""

import re

from glitchwatch.capture.cards.devices import Card, Mode
from glitchwatch.capture.cards.ffmpeg_devices import log_of_opening, video_devices
from glitchwatch.capture.cards.levels import Levels

FORMAT = "dshow"
OPTIONS = {"rtbufsize": "64M"}  # the default is less than one 1080p frame
ADVICE = (
    "Check that it is plugged in, that no other program (such as OBS) has it, and that Settings >"
    " Privacy & security > Camera lets desktop apps use it."
)

_TICKS_PER_S = 10_000_000
_MODE = re.compile(
    r"(pixel_format|vcodec)=(\w+) +min s=\S+ fps=([\d.]+) max s=(\d+)x(\d+) fps=([\d.]+)"
)


def cards() -> list[Card]:
    return video_devices(FORMAT)


def address(card: Card) -> str:
    return f"video={card.device}"


def modes(card: Card) -> list[Mode]:
    found = []
    log = log_of_opening(FORMAT, address(card), {"list_options": "true"})
    for key, name, slowest, width, height, fastest in _MODE.findall(log):
        # A compressed mode cannot be named, but its size and rate leave no better one.
        options = {"video_size": f"{width}x{height}"} | ({} if key == "vcodec" else {key: name})
        for fps in dict.fromkeys([float(fastest), 60.0, 30.0]):
            if fps and float(slowest) <= fps <= float(fastest):
                rated = options | {"framerate": _rate(fps)}
                found.append(Mode(int(width), int(height), fps, key == "vcodec", rated))
    return found


def levels(card: Card) -> Levels:
    return Levels.AUTO


def _rate(fps: float) -> str:
    """FFmpeg rounds a rate down to whole ticks a frame, and refuses one that is a tick short."""
    return f"{_TICKS_PER_S / (round(_TICKS_PER_S / fps) + 0.5):.6f}"
