"""Says which incident found which labelled glitch. Every other incident is false."""

from collections.abc import Sequence
from dataclasses import dataclass

from glitchwatch.corpus.labels import Glitch
from glitchwatch.evaluate.video.segment import Detection

TOLERANCE_S = 1.0
_ROUNDING_S = 0.001


@dataclass(frozen=True, slots=True)
class Outcome:
    found: tuple[Detection | None, ...]  # for each glitch, in their order
    false: tuple[Detection, ...]


def fits(glitch: Glitch, detection: Detection) -> bool:
    if glitch.made == "temporal" and detection.kind != glitch.kind:
        return False
    errors_s = abs(detection.start_s - glitch.start_s), abs(detection.end_s - glitch.end_s)
    return max(errors_s) <= TOLERANCE_S + _ROUNDING_S


def match(glitches: Sequence[Glitch], detections: Sequence[Detection]) -> Outcome:
    """One to one, with as many glitches found as can be, each by its nearest free incident."""
    choices = [
        sorted(
            (number for number, detection in enumerate(detections) if fits(glitch, detection)),
            key=lambda n: (
                abs(detections[n].start_s - glitch.start_s)
                + abs(detections[n].end_s - glitch.end_s)
            ),
        )
        for glitch in glitches
    ]
    owners: dict[int, int] = {}  # of the incidents

    def claim(glitch: int, tried: set[int]) -> bool:
        for detection in sorted(choices[glitch], key=owners.__contains__):
            if detection not in tried:
                tried.add(detection)
                if detection not in owners or claim(owners[detection], tried):
                    owners[detection] = glitch
                    return True
        return False

    for glitch in range(len(glitches)):
        claim(glitch, set())
    found_by = {glitch: detections[detection] for detection, glitch in owners.items()}
    return Outcome(
        tuple(found_by.get(glitch) for glitch in range(len(glitches))),
        tuple(detection for number, detection in enumerate(detections) if number not in owners),
    )
