"""The model, the profile, the plug-ins and the baseline that a run examines frames with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from glitchwatch.core.frame import Pixels
from glitchwatch.core.prediction import Model, Prediction
from glitchwatch.detectors.baseline.baseline import Baseline
from glitchwatch.detectors.baseline.detector import BaselineDetector
from glitchwatch.detectors.baseline.scenery import Scenery
from glitchwatch.detectors.contract import Detector
from glitchwatch.detectors.plugins import Plugin
from glitchwatch.detectors.still.second_stage import shipped_stage
from glitchwatch.pipeline.sampled import SampledDetectors, SecondStage
from glitchwatch.pipeline.steps import Step
from glitchwatch.profiles.profile import Profile
from glitchwatch.store.record import ModelUsed, ProfileUsed, Signature


@dataclass(frozen=True, slots=True)
class LoadedModel:
    still: Model
    used: ModelUsed
    provider: Callable[[], str]  # asked afresh each time, since a runtime can fall back
    profile: Profile = field(default_factory=Profile)  # which `still` already honours
    profile_used: ProfileUsed | None = None
    intended: tuple[Signature, ...] = ()  # from the profile's calibration
    caveats: tuple[str, ...] = ()  # what of the profile this model cannot honour
    fallback_reasons: Callable[[], Sequence[str]] = tuple  # why part of its work has left the GPU
    second_stage: SecondStage | None = None
    plugins: tuple[type[Detector], ...] = ()
    baseline: Baseline | None = None

    def examine(self, steps: Sequence[Step]) -> list[Prediction]:
        """A prediction for each step that has a frame."""
        pictures = [step.frame.rgb() for step in steps if step.frame]
        predictions = self.still.examine(pictures)
        if len(predictions) != len(pictures):
            raise ValueError(f"it gave {len(predictions)} predictions for {len(pictures)} frames")
        return predictions

    def sampled_detectors(self) -> SampledDetectors:
        """For one stream."""
        wanted = (each for each in self.plugins if set(each.kinds) - self.profile.kinds_off)
        plugins = [Plugin(self.profile, detector) for detector in wanted]
        if self.baseline is None:
            return SampledDetectors(self.profile, plugins, self.second_stage)
        comparer = BaselineDetector(self.profile, self.baseline, shipped_stage().backbone)
        scenery = Scenery(self.baseline, self._judge)
        return SampledDetectors(self.profile, plugins, self.second_stage, comparer, scenery)

    def close(self) -> None:
        if self.baseline:
            self.baseline.close()

    def _judge(self, picture: Pixels) -> Prediction:
        (first,) = self.still.examine([picture])
        return self.second_stage(picture, first) if self.second_stage else first
