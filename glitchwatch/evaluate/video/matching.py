"""Says which incident found which labelled glitch. Every other incident is false."""

from collections.abc import Sequence
from dataclasses import dataclass

from glitchwatch.corpus.labels import Glitch
from glitchwatch.evaluate.video.stretch import Alarm

TOLERANCE_S = 1.0
_ROUNDING_S = 0.001


@dataclass(frozen=True, slots=True)
class Outcome:
    found: tuple[Alarm | None, ...]  # for each glitch, in their order
    false: tuple[Alarm, ...]


def fits(glitch: Glitch, alarm: Alarm) -> bool:
    if glitch.made == "temporal" and alarm.kind != glitch.kind:
        return False
    errors_s = abs(alarm.start_s - glitch.start_s), abs(alarm.end_s - glitch.end_s)
    return max(errors_s) <= TOLERANCE_S + _ROUNDING_S


def match(glitches: Sequence[Glitch], alarms: Sequence[Alarm]) -> Outcome:
    """One to one, with as many glitches found as can be, each by its nearest free incident."""
    choices = [
        sorted(
            (number for number, alarm in enumerate(alarms) if fits(glitch, alarm)),
            key=lambda n: (
                abs(alarms[n].start_s - glitch.start_s) + abs(alarms[n].end_s - glitch.end_s)
            ),
        )
        for glitch in glitches
    ]
    owners: dict[int, int] = {}  # of the incidents

    def claim(glitch: int, tried: set[int]) -> bool:
        for alarm in sorted(choices[glitch], key=owners.__contains__):
            if alarm not in tried:
                tried.add(alarm)
                if alarm not in owners or claim(owners[alarm], tried):
                    owners[alarm] = glitch
                    return True
        return False

    for glitch in range(len(glitches)):
        claim(glitch, set())
    finders = {glitch: alarms[alarm] for alarm, glitch in owners.items()}
    return Outcome(
        tuple(finders.get(glitch) for glitch in range(len(glitches))),
        tuple(alarm for number, alarm in enumerate(alarms) if number not in owners),
    )
