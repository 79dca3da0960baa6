"""False issues an hour, once the first ones were dismissed or a profile was calibrated.

It takes one game's clean takes, in order. docs/results.md has the method.
"""

import argparse
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.grouping.measure import group
from glitchwatch.calibrate.footage import Footage
from glitchwatch.capture.files.search import Video
from glitchwatch.core.device import Device
from glitchwatch.core.incident import Incident
from glitchwatch.issues.signature import signature_of
from glitchwatch.issues.silencer import Silencer
from glitchwatch.issues.stored import DISMISSED
from glitchwatch.profiles.profile import Profile
from glitchwatch.runs.loading import load_model
from glitchwatch.runs.recorder import Origin
from glitchwatch.runs.run import Run
from glitchwatch.scanning.file import BlockingStream, source_of

_DISMISSED_S, _CALIBRATED_S = 1800, 600


@dataclass
class Take:
    """An `IncidentSink`."""

    duration_s: float = 0.0
    incidents: dict[int, Incident] = field(default_factory=dict)
    lost_frames = 0

    def record(self, step):
        self.duration_s = step.time_ns / 1e9

    def track(self, incidents):
        self.incidents |= {each.number: each for each in incidents}

    def close(self):
        pass


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.teaching", description=__doc__)
    parser.add_argument("clean", type=Path, nargs="+", help="over half an hour of videos")
    parser.add_argument("--staged", type=Path, nargs="*", default=[], help="videos with glitches")
    arguments = parser.parse_args()
    run = Run("benchmark", load_model("default", Device.CPU), None, print)
    report(*([scanned(run, path) for path in paths] for paths in vars(arguments).values()))


def scanned(run: Run, path: Path) -> Take:
    take, origin = Take(), Origin(source_of(path, 0))
    with Video(path) as video, closing(BlockingStream(run, origin, take)) as stream:
        for frame in video.frames():
            stream.feed(frame)
        stream.end()
    return take


def report(clean: list[Take], staged: list[Take]) -> None:
    timed, total_s = [], 0.0
    for take in clean:
        timed += [(total_s + i.start.time_ns / 1e9, i) for i in take.incidents.values()]
        total_s += take.duration_s
    if total_s <= _DISMISSED_S:
        raise SystemExit(f"Give over {_DISMISSED_S / 60:.0f} minutes of clean play.")
    issues = group([signature_of(i) for at_s, i in timed if at_s < _DISMISSED_S])[1]
    silencers = {
        "nothing taught": Silencer((), ()),
        f"{len(issues)} dismissed": Silencer([i.with_change(status=DISMISSED) for i in issues], ()),
    }
    for name, trust in ("calibrated", False), ("with --trust", True):
        footage = Footage(Profile(), trust)
        for incident in (i for at_s, i in timed if at_s < _CALIBRATED_S):
            footage.add_incident("", incident)
        silencers[name] = Silencer((), footage.examples)
    later = [i for at_s, i in timed if at_s >= _DISMISSED_S]
    glitches = [i for take in staged for i in take.incidents.values()]
    print(f"In the {(total_s - _DISMISSED_S) / 60:.1f} minutes after the first half hour:")
    for name, silencer in silencers.items():
        heard = [i for i in later if not silencer.issue_of(None, i)]
        new = len(group([signature_of(i) for i in heard])[1])
        lost = [(i.kind, i.start.time_ns // 10**9) for i in glitches if silencer.issue_of(None, i)]
        print(
            f"{name:16}{len(heard)} false incidents in {new} issues; of {len(glitches)} in staged "
            f"play, silenced: {lost or 'none'}"
        )


if __name__ == "__main__":
    main()
