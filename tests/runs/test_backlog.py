import threading
from itertools import pairwise

from glitchwatch.core.frame import Frame
from glitchwatch.pipeline.steps import Step
from glitchwatch.runs.backlog import Backlog
from tests.pipeline.scene import ns, picture

PIXELS = picture()


def step(number, priority=0, fps=5):
    return Step(ns(number / fps), number, Frame(PIXELS, ns(number / fps), number), priority)


def test_a_slow_reader_gets_recent_frames_evenly_spread():
    backlog, taken, delays_s = Backlog(8, threading.Event()), [], []
    for number in range(1200):  # 20 s at 60 a second, read at 10 a second
        backlog.put(step(number, fps=60))
        if number % 6 == 0:
            taken.append(backlog.take().sequence)
            delays_s.append((number - taken[-1]) / 60)
    assert len(taken) + len(backlog) + backlog.dropped == 1200
    assert max(delays_s) < 1
    assert max(b - a for a, b in pairwise(taken)) <= 12


def test_bytes_are_capped_and_suspicious_frames_go_last():
    backlog = Backlog(8, threading.Event())
    backlog.max_bytes = 2 * PIXELS.nbytes
    for number in range(30):
        backlog.put(step(number, priority=number == 7))
    assert [item.sequence for item in iter(backlog.take, None)] == [7, 29]


def test_nothing_piles_up_behind_a_stuck_reader():
    backlog = Backlog(8, threading.Event())
    for number in range(1000):
        backlog.put(step(number, priority=number == 0))
        for _ in range(3):
            backlog.put(Step(ns(number / 5), number))
    assert len(backlog) <= 16
    assert backlog.take().sequence > 940
