"""Asks FFmpeg about capture devices, some of which it tells only to its log."""

from contextlib import suppress

import av
import av.logging

from glitchwatch.capture.cards.devices import Card


def video_devices(format_name: str) -> list[Card]:
    try:
        devices = av.enumerate_input_devices(format_name)
    except (av.FFmpegError, ValueError):  # there are none, or this FFmpeg lacks that input
        return []
    return [Card(one.name, one.description) for one in devices if "video" in one.media_types]


def log_of_opening(format_name: str, address: str, options: dict[str, str]) -> str:
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)
    try:
        with av.logging.Capture() as entries, suppress(av.FFmpegError):
            av.open(address, format=format_name, container_options=options).close()
    finally:
        av.logging.set_level(level)
    return "".join(text for _, _, text in entries)
