"""The built-in detectors. `plugins.py` adds a studio's own to those that are sampled."""

from collections.abc import Callable, Iterable

from glitchwatch.core.errors import DetectorError, explain
from glitchwatch.core.finding import Finding
from glitchwatch.detectors.change.detector import ChangeDetector
from glitchwatch.detectors.change.flicker import Flicker
from glitchwatch.detectors.contract import Detector
from glitchwatch.detectors.stalls.black import BlackScreen
from glitchwatch.detectors.stalls.freeze import EndlessLoading, Freeze
from glitchwatch.detectors.stalls.hitch import Hitch
from glitchwatch.detectors.still.detector import StillDetector
from glitchwatch.detectors.tearing.detector import Tearing

# Fed by the pipeline, so they must be quick.
EVERY_FRAME: tuple[type[Detector], ...] = (
    Freeze,
    EndlessLoading,
    Hitch,
    BlackScreen,
    Tearing,
    Flicker,
)
# Fed after the still model, about five times a second.
SAMPLED: tuple[type[Detector], ...] = ChangeDetector, StillDetector


def call_each(
    detectors: Iterable[Detector], method: Callable[[Detector], Iterable[Finding]]
) -> tuple[list[Finding], list[str]]:
    """Their findings, and a message for each detector that failed."""
    findings: list[Finding] = []
    failures = []
    for detector in detectors:
        try:
            findings += method(detector)
        except DetectorError as error:
            failures.append(str(error))
        except Exception as error:  # noqa: BLE001 - the detector's boundary
            failures.append(
                f"{type(detector).__name__} failed: {explain(error)}. Please report it."
            )
    return findings, failures
