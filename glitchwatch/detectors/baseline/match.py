"""What the locator hands to the detector."""

from dataclasses import dataclass

from glitchwatch.core.frame import Frame


@dataclass(frozen=True, slots=True, eq=False)
class Match:
    """A frame, and the views of a baseline that are most like it. They may show other places."""

    frame: Frame
    views: tuple[int, ...]  # the best of each run, best first
    length_ns: int  # of the stream that it stands for
    is_certain: bool = False  # by the camera, or by a screenshot's name
    is_screenshot: bool = False
