"""Turns a frame off the wire into pixels."""

import numpy as np

from glitchwatch.core.frame import ChannelOrder, Pixels
from glitchwatch.sdk.protocol import FrameMessage


def to_pixels(frame_message: FrameMessage) -> tuple[Pixels, ChannelOrder]:
    """Contiguous, read-only and top row first. Only padded or bottom-up rows are copied."""
    channels = frame_message.pixel_format.bytes_per_pixel
    rows = np.lib.stride_tricks.as_strided(
        # `decode` has checked that the buffer holds every row.
        np.frombuffer(frame_message.data, np.uint8),
        shape=(frame_message.height, frame_message.width, channels),
        strides=(frame_message.stride, channels, 1),
    )
    # OpenCV would copy an upside-down view on every call, and PyAV refuses one.
    pixels = np.ascontiguousarray(rows[::-1] if frame_message.bottom_up else rows)
    pixels.flags.writeable = False
    return pixels, ChannelOrder[frame_message.pixel_format.name]
