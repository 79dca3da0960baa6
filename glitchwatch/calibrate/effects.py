"""Finds the flashes, flicker and stops of clean footage, which needs no still model."""

from collections.abc import Callable
from itertools import chain

from glitchwatch.core.finding import Finding
from glitchwatch.core.kinds import FLASH
from glitchwatch.pipeline.pipeline import Pipeline
from glitchwatch.pipeline.sampled import SampledDetectors
from glitchwatch.pipeline.steps import Routing
from glitchwatch.profiles.profile import Profile


class EffectFinder:
    def __init__(
        self, pipeline: Pipeline, profile: Profile, on_failure: Callable[[str], None]
    ) -> None:
        self._pipeline, self._sampled = pipeline, SampledDetectors(profile)
        self._on_failure = on_failure

    def findings(self, routing: Routing) -> list[Finding]:
        """Take each of the pipeline's routings."""
        results = [self._sampled.feed(step, None) for step in routing.examine]
        for failure in chain(routing.failures, *(result.failures for result in results)):
            self._on_failure(failure)
        flashes = [each for result in results for each in result.findings if each.kind == FLASH]
        return [*self._pipeline.take_findings(), *flashes]
