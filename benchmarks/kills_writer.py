"""What the `kills` row kills: every sort of write to an --out folder, as fast as they go."""

import json
import random
from dataclasses import replace
from itertools import count

import numpy as np

from glitchwatch import issues
from glitchwatch.core.box import Box
from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame, Moment
from glitchwatch.core.incident import Incident
from glitchwatch.pipeline.steps import Step
from glitchwatch.runs.events import Notice
from glitchwatch.runs.jobs import Extend
from glitchwatch.runs.model import LoadedModel
from glitchwatch.runs.recorder import Origin, Recorder
from glitchwatch.runs.run import Run
from glitchwatch.store.folders import Store
from glitchwatch.store.notes import add_note
from glitchwatch.store.record import ModelUsed, Source

CLIP_FRAMES = 4
QUOTA_BYTES = 1  # so that every incident is followed by removals
KIND, BOX = "missing_texture", Box(0.5, 0.5, 0.75, 0.75)
MODEL = LoadedModel(None, ModelUsed(name="none", version="1", sha256="0" * 64), lambda: "cpu")


def write_for_ever(out, log, seed):
    dice, store = random.Random(seed), Store(out, QUOTA_BYTES)
    with log.open("a", buffering=1) as file:
        for number in count():
            for deed in _one_run(store, f"{seed}-{number}", dice):
                file.write(f"{json.dumps(deed)}\n")


def _one_run(store, name, dice):
    """Yields each deed once it is done."""
    store.prepare()
    run = Run("kills", MODEL, store, _stop_on_trouble)
    for _ in range(3):
        saved = _save(run, game=dice.choice(["shared", name]))
        yield "incident", saved.record.id
        run.save(Extend(saved.record.id, 9.0, 99, ongoing=False))
        yield "end", saved.record.id
    add_note(store, saved.record.id, name, print)
    yield "note", name
    issue = issues.find_issue(store, saved.record.issue)
    issue = issues.set_status(store, issue, issues.RESOLVED, note=name)
    yield "decision", name
    issues.undo_status(store, issue)
    yield "run", run.finish([]).id


def _stop_on_trouble(event):
    if isinstance(event, Notice) and event.problem and "quota" not in event.text:
        raise SystemExit(event.text)


def _save(run, game):
    recorder = Recorder(run, Origin(Source(type="engine", name="", stream=1), game))
    clean = Frame(np.full((96, 160, 3), 80, np.uint8), 0, 0)
    worst = replace(clean, picture=clean.pixels.copy())
    worst.pixels[BOX.slices(96, 160)] = 255, 0, 255
    for number in range(CLIP_FRAMES):
        frame = replace(worst, time_ns=number * NS_PER_S // 30, sequence=number)
        recorder.record(Step(frame.time_ns, number, frame))
    start = Moment(0, 0)
    found = Finding(KIND, 0.9, start, start, worst, box=BOX, specialists={KIND: 0.9})
    span = start, start, False
    recorder.track(Incident(0, KIND, (KIND,), 0.9, "medium", *span, {}, found, clean))
    pending, publish = recorder.due(stream_ended=True)
    run.save(pending)
    ongoing = publish.record.model_copy(update={"ongoing": True})
    return run.save(replace(publish, record=ongoing))
