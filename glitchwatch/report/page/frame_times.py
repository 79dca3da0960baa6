"""When each frame of a clip is shown. A browser does not say, and they are not evenly spaced."""

from pathlib import Path

import av

_MAX_FRAMES = 20_000


def frame_times(clip: Path) -> list[float]:
    """In seconds, with no decoding. Empty if the file cannot be read."""
    times = []
    try:
        with clip.open("rb") as file, av.open(file, "r", format="mp4") as container:
            for packet in container.demux(container.streams.video[:1]):
                if packet.pts is not None and packet.pts >= 0 and packet.time_base:
                    times.append(round(float(packet.pts * packet.time_base), 4))
                if len(times) == _MAX_FRAMES:
                    return []
    except (OSError, ValueError, av.FFmpegError):
        return []
    return sorted(times)
