"""A real daemon. Its clock is the sender's, so that the machine's speed changes nothing."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from glitchwatch.runs.timeline import frame_history, input_history, log_history
from glitchwatch.sdk import protocol
from glitchwatch.store.timeline import read_timeline
from tests.daemon.rig import running
from tests.pipeline.scene import frames, ns


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now_ns=0)
    clock.monotonic_ns = lambda: clock.now_ns + ns(500)
    for module in frame_history, input_history, log_history:
        monkeypatch.setattr(module, "time", clock)
    return clock


def test_an_incident_has_what_happened_during_its_clip(tmp_path, clock, monkeypatch):
    monkeypatch.setenv("BUILD_PASSWORD", "made-up-value")
    with running(tmp_path) as rig:
        game, say = rig.sender(), rig.daemon.run.log.add
        game.send(protocol.Context, {"level": "Docks", "password": "hunter2"})
        for frame in frames(13, [range(80, 85)], fps=10):
            late_ns = ns(0.05) * (frame.sequence > 70)
            clock.now_ns = time_ns = frame.time_ns + late_ns
            if frame.sequence in (5, 75, 90, 128):
                say([f"line {frame.sequence} made-up-value token=a1b2c3d4"])
            if frame.sequence in (10, 11, 76, 77, 78):
                rig.daemon.run.inputs.add("keys", "W", frame.sequence not in (11, 78))
            if frame.sequence == 85:
                game.send(protocol.Marker, "door", {"api_key": "hunter2"}, time_ns=time_ns)
                game.send(protocol.Context, {"level": "Caves"}, time_ns=time_ns)
            rig.play(game, [replace(frame, time_ns=time_ns)])
        rig.stop()
        (saved,) = rig.saved()
    record, timeline = saved.record, read_timeline(saved.folder, saved.record)
    assert (record.start_s, timeline.from_s) == (8.05, pytest.approx(-record.clip_offset_s))
    assert timeline.to_s - timeline.from_s == pytest.approx(record.clip_duration_s)
    assert [line.at_s for line in timeline.log] == [-7.55, -0.5, 1.0]
    assert timeline.log[1].text == "line 75 [hidden] token=[hidden]"
    assert [(at_s, ms) for at_s, ms in timeline.frames if ms != 100] == [(-1.05, 150)]
    assert [(marker.at_s, marker.name) for marker in timeline.markers] == [(0.5, "door")]
    assert [(one.at_s, one.until_s, one.name) for one in timeline.inputs] == [(-0.4, -0.2, "W")]
    levels = [(change.at_s, change.value) for change in timeline.context if change.name == "level"]
    assert levels == [(timeline.from_s, "Docks"), (0.5, "Caves")]
    report = (saved.folder / "report.md").read_text()
    for text in "-0.50 s  line 75", "context level = Caves", "longest 150.0 ms", "frame-times.png":
        assert text in report
    assert not any(b"hunter2" in path.read_bytes() for path in saved.folder.iterdir())
