"""What a game's start and end must not be taken for. Time is the frames' own."""

from dataclasses import replace

import numpy as np
import pytest

from glitchwatch.core.box import Box
from glitchwatch.core.frame import Frame
from glitchwatch.runs.examiner import Examiner
from glitchwatch.runs.jobs import Extend, Publish
from glitchwatch.runs.recorder import Origin
from glitchwatch.sdk import protocol
from glitchwatch.soak.activity import Activity
from glitchwatch.soak.ending import Ending
from glitchwatch.soak.launch import STOPPED
from glitchwatch.soak.stream import GameStream
from glitchwatch.store.record import CrashRecord, Source
from tests.daemon.rig import make_run
from tests.pipeline.scene import GLITCH_BOX, MAGENTA, MagentaModel, has_glitch, ns, predicted

FPS = 10
HANG, QUIT = Ending.of_hang("hung"), Ending("quit")
CRASH = Ending("crashed", CrashRecord(cause="signal", signal="SIGSEGV"))
SCENERY = np.random.default_rng(1).integers(60, 160, (9, 64, 1), np.uint8).repeat(3, 2)
SCENERY = SCENERY.repeat(8, 0).repeat(8, 1)


def night(script, ending, warm_up_s=0, source="screen"):
    """The incidents of a script such as `play=3 freeze=5`, in seconds."""
    run, jobs = make_run(None), []
    origin = Origin(Source(type=source, name="game", stream=1))
    examiner = Examiner(run.model)
    stream = GameStream(run, origin, examiner, jobs.append, warm_up_s)
    number = place = 0
    for word, _, seconds in (step.partition("=") for step in script.split()):
        if not seconds:
            stream.on_context(protocol.Context(bytes(16), {"game_state": word}))
        for _ in range(round(float(seconds or 0) * FPS)):
            place += word in ("play", "glitch")
            pixels = np.roll(SCENERY, -3 * place, 1)[:, :128] * (word != "black")
            if word in ("glitch", "junk"):
                pixels[20:60, 30:90] = MAGENTA
            picture = 128, 72, 128 * 3, protocol.PixelFormat.RGB, pixels.tobytes()
            when = {"sequence": number, "time_ns": ns(number / FPS)}
            stream.on_frame(protocol.FrameMessage(bytes(16), *picture, **when))
            number += 1
            work(stream, examiner)
    stream.finish(ending)
    stream.end()
    work(stream, examiner)
    stream.recording.finish()
    published = [job for job in jobs if isinstance(job, Publish)]
    assert run.tally.found == len(published)
    ends = {job.id: {"end_s": job.end_s} for job in jobs if isinstance(job, Extend)}
    return [replace(j, record=j.record.model_copy(update=ends.get(j.record.id))) for j in published]


def work(stream, examiner):
    while examiner.examine_batch():
        pass
    stream.poll()
    while stream.recording.work():
        pass


def kinds(*arguments, **options):
    return [job.record.kind for job in night(*arguments, **options)]


def test_a_long_hang_that_goes_black_is_one_incident_with_what_led_up_to_it():
    (job,) = night("play=12 freeze=14 black=20", HANG)
    record = job.record
    assert (record.kind, record.crash.cause, record.start_s) == ("crash", "hang", 11.9)
    assert record.end_s > 45 and 10 <= record.clip_offset_s <= 11.1
    assert job.incident.worst.pixels.any()


def test_a_long_freeze_that_ends_keeps_its_clip_and_stays_apart_from_a_later_crash():
    freeze, crash = night("play=6 freeze=32 play=2", CRASH)
    assert (freeze.record.kind, crash.record.kind) == ("freeze", "crash")
    assert freeze.record.clip_offset_s >= 5 and freeze.record.end_s == 38
    assert crash.record.start_s == 39.9


@pytest.mark.parametrize(
    ("script", "ending", "expected"),
    [
        ("play=3 freeze=4", STOPPED, ["freeze"]),
        ("play=3 freeze=4", CRASH, ["crash"]),
        ("play=3 black=3", QUIT, []),
        ("play=3 junk=0.3", CRASH, ["crash"]),
        ("junk=1 play=3", STOPPED, []),
        ("black=2", CRASH, []),  # it is saved with no video
        ("glitch=3", STOPPED, ["missing_texture"]),
        ("play=2 glitch=1", CRASH, ["missing_texture", "crash"]),
    ],
)
def test_a_window_that_opens_or_dies_is_no_glitch(script, ending, expected):
    assert kinds(script, ending) == expected


def test_stops_are_excused_while_the_game_warms_up():
    loading = "play=2 freeze=4 play=1 glitch=1 play=2"
    assert kinds(loading, STOPPED) == ["freeze", "missing_texture"]
    assert kinds(loading, STOPPED, warm_up_s=10) == ["missing_texture"]


def test_a_faint_glitch_is_excused_then_too(monkeypatch):
    def examine(_, pictures):
        return [predicted(0.45 if has_glitch(p) else 0.0001, box=GLITCH_BOX) for p in pictures]

    monkeypatch.setattr(MagentaModel, "examine", examine)
    title = "play=2 glitch=1 play=2"
    assert kinds(title, STOPPED) == ["missing_texture"]
    assert kinds(title, STOPPED, warm_up_s=10) == []


def test_an_overlays_clock_is_no_sign_of_life():
    activity = Activity([Box(0, 0, 0.25, 0.25)])
    for number in range(5):
        pixels = SCENERY[:, :128].copy()
        pixels[:10, :10] = 50 * number
        activity.update(Frame(pixels, ns(number), number))
    assert (activity.frames, activity.changes) == (5, 0)
