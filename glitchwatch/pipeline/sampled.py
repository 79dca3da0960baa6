"""Feeds one stream's sampled detectors, once the still model has seen a frame."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import Frame, Pixels
from glitchwatch.core.kinds import BLACK_REGION
from glitchwatch.core.prediction import Prediction
from glitchwatch.core.state import state_in
from glitchwatch.detectors.baseline.detector import BaselineDetector
from glitchwatch.detectors.baseline.scenery import Scenery
from glitchwatch.detectors.contract import Detector, Sample
from glitchwatch.detectors.registry import SAMPLED, call_each
from glitchwatch.pipeline.steps import Examined, Step
from glitchwatch.profiles.profile import Profile

SecondStage = Callable[[Pixels, Prediction], Prediction]


class SampledDetectors:
    """They are slow, so they are kept apart from the pipeline, behind a queue that may drop."""

    def __init__(
        self,
        profile: Profile,
        plugins: Sequence[Detector] = (),
        second_stage: SecondStage | None = None,
        baseline: BaselineDetector | None = None,
        scenery: Scenery | None = None,
    ) -> None:
        self.baseline, self._scenery = baseline, scenery
        self._detectors = [*(detector(profile) for detector in SAMPLED), *plugins]
        self._detectors += filter(None, [baseline])
        self._second_stage = second_stage
        self._last: Sample | None = None  # unless the model failed on it
        self._is_first = True

    def feed(self, step: Step, prediction: Prediction | None) -> Examined:
        """Take the steps in order. A frame has no prediction if the model failed."""
        sample = self._sample(step, prediction)
        if sample is None:
            return Examined(step)
        findings, failures = self._call(lambda detector: detector.feed(sample), step)
        if self._is_first and sample.second_stage and not (failures or sample.is_blank):
            prediction = sample.second_stage()  # cached by now; it is a screenshot's score
        self._is_first &= sample.prediction is None
        self._last = sample if sample.prediction else None
        return Examined(step, findings, prediction, bool(self._last) and not failures, failures)

    def finish(self, step: Step) -> Examined:
        findings, failures = self._call(lambda detector: detector.finish(), step)
        return Examined(step, findings, failures=failures)

    def _call(
        self, method: Callable[[Detector], Iterable[Finding]], step: Step
    ) -> tuple[list[Finding], list[str]]:
        def without_scenery(detector: Detector) -> list[Finding]:
            findings = list(method(detector))
            return self._scenery.leave_out(findings, step.match) if self._scenery else findings

        return call_each(self._detectors, without_scenery)

    def _sample(self, step: Step, prediction: Prediction | None) -> Sample | None:
        if (frame := step.frame) is None:
            if self._last is None or self._last.frame.sequence != step.sequence:
                return None
            held = replace(self._last, is_new=False, is_extra=False, hint=None)
            return replace(held, time_ns=step.time_ns, match=step.match)
        second_stage = None
        if self._second_stage and prediction:
            second_stage = cache(partial(_judge_again, self._second_stage, frame, prediction))
        is_wipe = step.wiping and prediction is not None and prediction.kind == BLACK_REGION
        return Sample(
            frame,
            frame.time_ns,
            state=state_in(frame.context),
            hint=step.hint,
            prediction=prediction,
            second_stage=second_stage,
            is_blank=step.black or is_wipe,
            is_still=step.still,
            flickering=step.flickering,
            is_extra=step.is_extra,
            is_late=step.is_late,
            match=step.match,
        )


def _judge_again(second_stage: SecondStage, frame: Frame, prediction: Prediction) -> Prediction:
    return second_stage(frame.rgb(), prediction)
