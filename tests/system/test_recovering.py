import threading
from types import SimpleNamespace

import pytest

from glitchwatch.system import recovering
from glitchwatch.system.recovering import Recovering
from tests.daemon.rig import until


@pytest.fixture
def clock(monkeypatch):
    """Time moves only when it is set, and a try waits until the test makes it."""
    clock = SimpleNamespace(now_s=0, waiting=[])

    def thread(target, **_):
        return SimpleNamespace(start=lambda: clock.waiting.append(target))

    monkeypatch.setattr(recovering, "time", SimpleNamespace(monotonic=lambda: clock.now_s))
    monkeypatch.setattr(
        recovering, "threading", SimpleNamespace(Thread=thread, Lock=threading.Lock)
    )
    return clock


@pytest.mark.parametrize("fails_in", ["opening", "use"])
def test_the_pauses_grow_with_the_outage_and_start_afresh_after_it(clock, fails_in):
    tries_s, is_up = [], False

    def open_one():
        tries_s.append(clock.now_s)
        if fails_in == "opening" and not is_up:
            raise OSError("no card")
        return "card"

    def use_for(seconds):
        for _ in range(seconds):
            if held.get() and not is_up:
                held.lose(OSError("no card"))
            while clock.waiting:
                clock.waiting.pop()()
            clock.now_s += 1

    held = Recovering(open_one, (1, 30))
    use_for(600)
    assert tries_s[2] <= 4 and 30 <= tries_s[-1] - tries_s[-2] <= 31
    assert held.cause == "no card"
    is_up = True
    use_for(60)
    held.lose(OSError("a reset"))
    use_for(2)
    assert held.get() == "card"


def test_a_hung_try_holds_nobody_up_and_what_it_opens_too_late_is_closed():
    tries, closed, answers = [], [], threading.Event()

    def open_one():
        tries.append(len(tries))
        assert tries == [0] or answers.wait()
        return tries[-1]

    held = Recovering(open_one, (0, 0), closed.append)
    held.lose(OSError())
    assert [held.get() for _ in range(5)] == [None] * 5
    held.close()
    answers.set()
    until(lambda: closed == [0, 1])
    assert (held.get(), tries) == (None, [0, 1])
