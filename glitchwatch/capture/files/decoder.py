"""What a Video asks of each kind of footage."""

from collections.abc import Iterator
from typing import Protocol

import av


class Decoder(Protocol):
    duration_s: float | None
    fps: float  # nominal
    pixel_aspect: float  # a pixel's width over its height
    is_seekable: bool
    may_start_midway: bool  # between keyframes, which is then no damage
    fault: str | None  # what the footage lacks; known once it is decoded to its end

    def decode(self) -> Iterator[av.VideoFrame | None]:
        """From the start, or from the last seek. None stands for a frame that is lost."""

    def seek(self, stamp: int) -> None:
        """To the keyframe with this timestamp, or to an earlier one."""

    def close(self) -> None: ...
