from types import SimpleNamespace

from glitchwatch.runs.timeline import log_history
from glitchwatch.runs.timeline.context_history import MAX_KEYS, ContextHistory
from glitchwatch.runs.timeline.frame_history import Arrival, ClockMap, frame_lengths
from tests.pipeline.scene import ns


def test_a_flood_leaves_the_past_and_what_is_new_and_is_bounded(monkeypatch):
    clock = SimpleNamespace(monotonic_ns=lambda: ns(now_s))
    monkeypatch.setattr(log_history, "time", clock)
    history, now_s = log_history.LogHistory(), 0
    history.add(["level loaded"])
    now_s = 30
    history.add(["spam"] * 5000 + ["texture missing"] + ["spam"] * 5000)
    lines, lost = history.between(ns(29), ns(31), lead_up=1)
    assert (lines[0].text, lines[-1].text, lost) == ("level loaded", "texture missing", 9900)
    while (now_s := now_s + 1) < 80:
        history.add([f"{number:2000}" for number in range(300)])
    lines, _ = history.between(0, ns(99), lead_up=0)
    assert 0.8 < sum(len(line.text) for line in lines) / log_history.MAX_BYTES < 1.05


def test_a_camera_does_not_push_out_the_level_and_keys_are_bounded():
    history = ContextHistory()
    for frame in range(3000):
        level = {"level": "Docks" if frame < 60 else "Caves"} if frame < 120 else {}
        history.add(ns(frame / 60), {"camera": [frame], "long": "x" * 400, f"k{frame}": 1} | level)
    history.add(ns(50), {"level": "End", "long": "x" * 400})
    assert (ns(49), "long", "(402 characters)") in history.between(ns(49), ns(50))
    assert len(history._changes) <= 2 * MAX_KEYS
    history = ContextHistory()
    for frame in range(6000):
        history.add(ns(frame / 60), {"camera": [frame], "level": 1 if frame < 60 else 2})
    levels = [change for change in history.between(ns(0.5), ns(2)) if change[1] == "level"]
    assert levels == [(ns(0.5), "level", 1), (ns(1), "level", 2)]


def test_dropped_frames_are_no_long_frame_and_a_freeze_at_the_end_is():
    arrivals = [Arrival(0, 0, 0), Arrival(10, 1, 0), Arrival(50, 5, 0)]
    assert frame_lengths(arrivals, 55) == [(0, 10), (10, 10)]
    assert frame_lengths(arrivals, 500)[-1] == (50, 450)


def test_frames_that_were_held_up_do_not_shift_the_clock():
    arrived_s = [100.0, 100.5, 100.5, 100.5, 100.5, 100.5]
    clocks = ClockMap([Arrival(ns(n / 10), n, ns(at_s)) for n, at_s in enumerate(arrived_s)])
    assert [clocks.time_ns(ns(at_s)) for at_s in (99, 100.25, 102)] == [ns(-1), ns(0.25), ns(2)]
    assert clocks.clock_ns(ns(0.25)) == ns(100.25)


def test_nor_does_a_frame_that_a_hook_reads_back_only_after_a_stall():
    shown_and_arrived_s = [(0, 110), (10, 110.02), (10.02, 110.04)]
    clocks = ClockMap([Arrival(ns(a), 0, ns(b)) for a, b in shown_and_arrived_s])
    assert clocks.time_ns(ns(104.02)) == ns(4)
