"""Saves made-up incidents through a real Run, as a scan or the daemon would."""

import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import Frame, Moment
from glitchwatch.core.incident import Incident
from glitchwatch.detectors.baseline.change import SIZE
from glitchwatch.issues import list_issues
from glitchwatch.pipeline.coverage import Coverage
from glitchwatch.runs.jobs import Publish
from glitchwatch.runs.run import Run, now
from glitchwatch.store.folders import Pending, Store, new_id
from glitchwatch.store.record import IncidentRecord, Source, StreamRecord
from tests.daemon.rig import make_run
from tests.pipeline.scene import GLITCH_BOX, MAGENTA, ns, picture

RECORD = json.loads((Path(__file__).parents[1] / "store/incident-1.json").read_text())
BLACK, CYAN = (0, 0, 0), (0, 255, 255)
KIND_OF = {MAGENTA: "missing_texture", BLACK: "black_region", CYAN: "missing_texture"}


def glitch(colour=MAGENTA, box=GLITCH_BOX, kind=None, severity="medium", level=None, scene=None):
    clean = picture() if scene is None else scene
    worst, kind = clean.copy(), kind or KIND_OF[colour]
    if colour:
        worst[box.slices(*worst.shape[:2])] = colour
    context, moment = {"level": level} if level else {}, Moment(0, 0)
    found = Finding(kind, 0.9, moment, moment, Frame(worst, 0, 0), box=box, specialists={kind: 0.9})
    frames = found, Frame(np.array(clean), 0, 0)
    return Incident(0, kind, (kind,), 0.9, severity, moment, moment, False, context, *frames)


def regression(level=None, asset=0):
    """The baseline's view has fewer pixels than the frame."""
    incident = glitch(kind="regression", level=level)
    baseline = Frame(np.array(picture()[::2, ::2]), 0, 0)
    change = np.random.default_rng(asset).integers(0, 256, SIZE, np.uint8)
    return replace(
        incident, finding=replace(incident.finding, baseline=baseline, change=change), before=None
    )


class Night:
    """One run."""

    def __init__(self, out, build=None, game="Quest", quota_bytes=10**9, intended=()):
        self.events, self.labels = [], {"game": game, "build": build}
        model = replace(make_run(out).model, intended=tuple(intended))
        self.run = Run("test", model, Store(out, quota_bytes), self.events.append)

    def see(self, incident=None, clip_bytes=0, **fields):
        """Gives what was saved, unless it was silenced. The clip is a file of that size."""
        time.sleep(0.002)  # times are stored in milliseconds, and it must follow any decision
        when = now()
        incident = incident or (None if "crash" in fields else glitch())
        facts = {"id": new_id(when), "wall_time": when, "run": self.run.id, "context": {}}
        if incident:
            facts |= {name: getattr(incident, name) for name in ("kind", "severity", "context")}
        else:
            facts |= {"kind": "crash", "severity": "critical", "width": 0, "height": 0}
        record = IncidentRecord.model_validate(RECORD | self.labels | facts | fields)
        pending = Pending(record.id, record.kind, record.game, record.build, when)
        if incident is None:
            self.run.tally.count()
        elif self.run.announce(pending, incident):
            self.run.save(pending)
        if clip_bytes:
            (self.run.store.out / ".unfinished" / record.id / "clip.mp4").write_bytes(
                bytes(clip_bytes)
            )
        job = Publish(record if clip_bytes else record.without_clip(), incident, None)
        saved = self.run.save(job)
        return None if self.run.tally.silenced_by.get(record.id) else saved

    def told(self, sort):
        return [event for event in self.events if isinstance(event, sort)]

    def finish(self, hours=1.0, level=None):
        seen = Coverage()
        seen.duration_ns = seen.examined_ns = ns(hours * 3600)
        seen.add_play(seen.examined_ns, level)
        seen.frames = seen.examined = round(hours * 3600)
        source = Source(type="engine", name="main", stream=1)
        return self.run.finish([StreamRecord.of(source, *self.labels.values(), seen)])


def issues_in(out):
    return list_issues(Store(out)).issues


def only_issue(out):
    (issue,) = issues_in(out)
    return issue
