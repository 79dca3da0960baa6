"""Reads clips back as a player would."""

import av


def decode(path):
    """Each frame's time and RGB pixels."""
    with av.open(str(path)) as container:
        return [
            (frame.time, frame.to_ndarray(format="rgb24", src_colorspace="ITU709"))
            for frame in container.decode(video=0)
        ]


def shown_at(decoded, offset_s):
    return [pixels for time_s, pixels in decoded if time_s <= offset_s + 1e-9][-1]


def duration_s(path):
    with av.open(str(path)) as container:
        return container.duration / av.time_base
