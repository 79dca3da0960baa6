"""Steps from a corpus still to a sample, shared by training and evaluation."""

from fractions import Fraction
from typing import TYPE_CHECKING, cast

import av
import cv2
import numpy as np

from glitchwatch.core.frame import Pixels

if TYPE_CHECKING:
    from glitchwatch.corpus.manifest import Game, Still

TEARING_GAP_S = 100 / 30  # the paper tears between frames 100 apart, of video at 30 a second


def tearing_partner(game: "Game", still: "Still") -> "Still | None":
    """The still of the same scene that is nearest to 100 frames before or after this one."""
    others = [
        other for other in game.stills if other.scene == still.scene and other.path != still.path
    ]
    return min(
        others,
        key=lambda other: abs(abs(other.time_s - still.time_s) - TEARING_GAP_S),
        default=None,
    )


def fit_height(picture: Pixels, rows: int) -> Pixels:
    """Rescale, keeping the aspect. A picture of that height is returned itself, not a copy."""
    height, width = picture.shape[:2]
    if height == rows:
        return picture
    size = max(1, round(width * rows / height)), rows
    method = cv2.INTER_AREA if rows < height else cv2.INTER_CUBIC
    return cast(Pixels, cv2.resize(picture, size, interpolation=method))


def through_h264(picture: Pixels, crf: int) -> Pixels:
    """An RGB picture as it comes back from libx264, as one 4:2:0 key frame."""
    height, width = picture.shape[:2]
    # 4:2:0 needs even sides.
    even = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width = even.shape[:2]
    encoder.pix_fmt = "yuv420p"
    # x264 spends bits by how long a frame is shown, so the rate is part of what a CRF means.
    encoder.framerate, encoder.time_base = Fraction(30), Fraction(1, 30)
    encoder.thread_count = 1
    # ultrafast would leave out the deblocking filter, which nearly all real video has.
    encoder.options = {"crf": str(crf), "preset": "veryfast"}
    frame = av.VideoFrame.from_ndarray(cast(Pixels, even), format="rgb24")
    packets = [*encoder.encode(frame), *encoder.encode(None)]
    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1
    (decoded,) = [frame for packet in (*packets, None) for frame in decoder.decode(packet)]
    return np.ascontiguousarray(decoded.to_ndarray(format="rgb24")[:height, :width], np.uint8)


def to_jpeg(picture: Pixels, quality: int) -> bytes:
    bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
