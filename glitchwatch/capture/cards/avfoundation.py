"""Capture cards on macOS."""

import re

from glitchwatch.capture.cards.devices import Card, Mode
from glitchwatch.capture.cards.ffmpeg_devices import log_of_opening, video_devices
from glitchwatch.capture.cards.levels import Levels

FORMAT = "avfoundation"
OPTIONS = {"pixel_format": "uyvy422"}
ADVICE = (
    "Check that it is plugged in, and that System Settings > Privacy & Security > Camera lets this"
    " terminal use it."
)

_MODE = re.compile(r"(\d+)x(\d+)@\[[\d.]+ ([\d.]+)\]fps")


def cards() -> list[Card]:
    return [card for card in video_devices(FORMAT) if not card.name.startswith("Capture screen")]


def address(card: Card) -> str:
    return f"{card.device}:none"  # no microphone


def modes(card: Card) -> list[Mode]:
    # FFmpeg lists the modes only in refusing one, and runs each at its fastest.
    log = log_of_opening(FORMAT, address(card), {"video_size": "2x2"})
    return [
        Mode(int(w), int(h), float(fps), False, {"video_size": f"{w}x{h}", "framerate": fps})
        for w, h, fps in _MODE.findall(log)
    ]


def levels(card: Card) -> Levels:
    return Levels.AUTO
