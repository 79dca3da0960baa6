"""The tests say how busy the machine is, so nothing here depends on its speed."""

import os
import sys
import threading
from contextlib import closing

import numpy as np
import pytest

from glitchwatch.daemon import shedding
from glitchwatch.daemon.listener import ANY_FREE_PORT
from glitchwatch.daemon.server import Settings
from glitchwatch.daemon.shedding import EFFORTS, Shedder
from glitchwatch.daemon.throttle import Throttle
from glitchwatch.report import wording
from glitchwatch.sdk import Client
from glitchwatch.system.cores import Usage
from tests.daemon.rig import Rig, stopping, until
from tests.daemon.sharing import mapped_bytes, memories, receiving
from tests.pipeline.scene import ns, picture

SIZE = 480, 270  # large enough for shared memory


def reviewed(loads, has_frames=True):
    """The frame rate that is allowed after each pair of own and idle cores, and the messages."""
    throttle, told, rates = Throttle(), [], []
    shedder = Shedder(throttle, told.append)
    for own, idle in loads:
        throttle.frames += has_frames
        shedder.review(own, idle)
        rates.append(shedder.effort.fps)
    return rates, [notice.text for notice in told]


def test_it_does_less_until_a_core_is_free_and_says_what_once():
    rates, (told,) = reviewed([(0.6, 0.0), (0.6, 0.0), (0.4, 0.7), *[(0.3, 0.7)] * 30])
    assert rates == [None, 30, *[15] * 31]
    assert "15 frames a second and examines 5" in told


def test_it_never_examines_under_three_frames_a_second():
    rates, (told,) = reviewed([(0.2, 0.0)] * 20)
    assert rates[-1] == 7 and "examines 3" in told


def test_it_goes_back_in_steps_once_there_is_room():
    rates, _ = reviewed([*[(0.5, 0.0)] * 4, *[(0.9, 1.5)] * 12])
    assert rates[3:] == [*[7] * 8, 15, 30, None, None, None]


def test_one_busy_moment_changes_nothing():
    assert reviewed([(0.6, 1.4), (1.2, 0.0), (0.6, 1.4)] * 5) == ([None] * 15, [])


@pytest.mark.parametrize(("idle", "has_frames"), [(0.7, True), (0.0, False)])
def test_nothing_is_shed_with_room_or_with_no_sender_to_slow(idle, has_frames):
    assert reviewed([(0.6, idle)] * 5, has_frames) == ([None] * 5, [])


def test_a_throttled_sender_has_room_for_one_frame_at_a_time():
    pixels = picture(size=SIZE)
    with receiving() as receiver, Client(receiver.address) as client:
        receiver.share_with(client, pixels)
        (throttle := receiver.listener.throttle).set(is_on=True)

        def taken():
            count, before = 0, throttle.frames
            while client.send(pixels):
                count += bool(receiver.frame())
                receiver.until(lambda: throttle.frames >= before + count)  # noqa: B023
            return count

        slots = taken()
        throttle.let_one_through()
        assert taken() == 1
        throttle.set(is_on=False)
        assert all(client.send(pixels) and receiver.frame() for _ in range(slots + 1))


def test_a_sender_that_comes_while_throttled_keeps_to_a_few_slots():
    pixels, before = picture(size=SIZE), memories()
    with receiving() as receiver, Client(receiver.address) as client:
        (throttle := receiver.listener.throttle).set(is_on=True)
        receiver.share_with(client, pixels)
        for count in range(1, 41):
            if count > 4:
                assert not client.send(pixels)
                throttle.let_one_through()
                receiver.until(lambda: not client.shared_memory().is_full)
            assert client.send(pixels) and receiver.frame()
            receiver.until(lambda: throttle.frames == count)  # noqa: B023
        (name,) = memories() - before
        assert 0 < mapped_bytes(name) < 8 * pixels.nbytes


def test_the_throttle_keeps_no_memory_of_a_sender_that_has_gone():
    pixels, before = picture(size=SIZE), memories()
    with receiving() as receiver:
        receiver.listener.throttle.set(is_on=True)
        with Client(receiver.address) as client:
            receiver.share_with(client, pixels)
            assert client.send(pixels) and receiver.frame()
            assert memories() - before
        del client
        receiver.until(lambda: memories() <= before)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's priorities")
def test_beside_a_greedy_game_it_gives_way_and_still_finds_a_glitch(tmp_path, monkeypatch):
    monkeypatch.delenv(shedding.SWITCH)
    monkeypatch.setattr(shedding, "_REVIEW_S", 0.05)
    monkeypatch.setattr(Usage, "now", lambda: Usage(0, 0))
    rig = Rig(tmp_path, None, Settings(ANY_FREE_PORT, gives_way=True))
    numbers, usual = iter(range(10**9)), os.getpriority(os.PRIO_PROCESS, 0)
    with stopping(rig), closing(Client(rig.daemon.address)) as client:

        def play(glitch=False):
            pixels = np.roll(picture(number := next(numbers), glitch, SIZE), number % 9, axis=0)
            return client.send(pixels, time_ns=ns(number / 60))

        until(lambda: play() and rig.daemon._shedder.effort is EFFORTS[-1])
        until(lambda: not play())
        until(lambda: play(glitch=True) and rig.daemon.run.tally.found)
        threads = {each.name: each.native_id for each in threading.enumerate()}
        nice = {name: os.getpriority(os.PRIO_PROCESS, threads[name]) for name in shedding._WORKERS}
        assert set(nice.values()) == {min(19, usual + 5)}
        assert os.getpriority(os.PRIO_PROCESS, 0) == usual  # which a game would inherit
    assert "fewer frames to spare the game" in wording.coverage(rig.result.streams)
    assert any("No core is free" in text for text in rig.problems())
