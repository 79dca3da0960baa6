"""What a video is known to show."""

from typing import Literal

from pydantic import BaseModel

FLICKERING = "flickering_"  # begins the form of a fault that was drawn on only some frames


class Glitch(BaseModel, frozen=True, allow_inf_nan=False):
    """A label. One of a single frame ends as it starts."""

    kind: str
    made: Literal["painted", "fault", "temporal"]
    start_s: float
    end_s: float
    area: float = 0.0
    form: str = ""  # the injector's fault, or the form of a temporal glitch
    picture: str | None = None
