"""Spares the still model the views that it has just read, so that it is spent on new ones."""

import cv2

from glitchwatch.core.channels import difference
from glitchwatch.core.frame import Frame
from glitchwatch.core.prediction import Prediction
from glitchwatch.detectors.still.detector import WORTH_CHECKING
from glitchwatch.motion.view import View, share_over
from glitchwatch.pipeline.sampler import SAMPLE_PERIOD_NS
from glitchwatch.pipeline.steps import Step

_NOISE, _MOST_NEW = 10, 0.05  # levels of 255; of the picture
_STANDS_NS = 3 * SAMPLE_PERIOD_NS // 2  # so every other frame is read, whatever the thumbnail hides


class KnownView:
    """The last frame of one stream that the model read."""

    def __init__(self) -> None:
        self._known: tuple[View, Prediction] | None = None

    def remember(self, step: Step, prediction: Prediction) -> None:
        self._known = (step.view, prediction) if step.view else None

    def prediction_for(self, step: Step) -> Prediction | None:
        """None if the model must read the frame."""
        if self._known is None or (view := step.view) is None:
            return None
        known, prediction = self._known
        if share_over(difference(view.colour, known.colour), _NOISE) > _MOST_NEW:
            return None
        is_routine = step.is_followed and not (step.priority or step.is_extra)
        is_calm = is_routine and prediction.margin < WORTH_CHECKING
        is_recent = step.time_ns - known.frame.time_ns < _STANDS_NS
        stands = (is_calm and is_recent) or _are_equal(view.frame, known.frame)
        return prediction if stands else None


def _are_equal(one: Frame, other: Frame) -> bool:
    is_alike = (one.size, one.order) == (other.size, other.order)
    return is_alike and not cv2.norm(one.pixels, other.pixels, cv2.NORM_INF)
