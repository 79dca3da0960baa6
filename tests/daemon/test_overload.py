"""Nothing here is timed: the tests themselves decide how slow each part is."""

import weakref
from collections import deque
from contextlib import closing, contextmanager
from itertools import cycle, islice, pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from glitchwatch.daemon import batch_reader, stream
from glitchwatch.daemon.listener import ANY_FREE_PORT, Peer
from glitchwatch.daemon.server import Settings
from glitchwatch.runs.examiner import Examiner
from glitchwatch.runs.recorder import Origin
from glitchwatch.sdk import protocol
from glitchwatch.store.record import Source
from tests.daemon.rig import Rig, make_run, stopping, until
from tests.pipeline.scene import frames, ns, picture

ORIGIN = Origin(Source(type="engine", name="", stream=1))
FLOOD, QUIET = b"f" * 16, b"q" * 16


def message(number, pixels, stream_id=FLOOD, fps=60):
    height, width, _ = pixels.shape
    layout = width, height, width * 3, protocol.PixelFormat.RGB, pixels.reshape(-1).data
    return protocol.FrameMessage(stream_id, *layout, sequence=number, time_ns=ns(number / fps))


def moving(number):
    return np.roll(picture(0b1111000011001010), number * 7, 1)


@contextmanager
def slow_receiver(monkeypatch, on_skip):
    """A reader on a clock of the test's own, and a function that sends to it.

    A message has arrived as soon as it is sent, and senders take turns.
    """
    clock = SimpleNamespace(now_s=0.0)
    monkeypatch.setattr(batch_reader, "time", SimpleNamespace(monotonic=lambda: clock.now_s))
    queues = {FLOOD: deque(), QUIET: deque()}
    turns = cycle(queues.values())

    def receive(_):
        waiting = filter(None, islice(turns, len(queues)))
        return [(Peer(pytest.fail), queue.popleft()) for queue in islice(waiting, 1)]

    listener = SimpleNamespace(receive=receive, close=lambda: None)
    with closing(batch_reader.BatchReader(listener, on_skip)) as taker:
        yield taker, clock, lambda m: queues[m.stream_id].append(protocol.encode(m))


def flood(monkeypatch, on_skip):
    """20 s at 60 frames a second, and a quiet stream at 2, to a receiver that manages 10."""
    taken, pixels, sent = [], picture(size=(16, 16)), 0
    with slow_receiver(monkeypatch, on_skip) as (taker, clock, send):
        while clock.now_s < 20:
            for number in range(sent, sent := int(clock.now_s * 60) + 1):
                send(message(number, pixels))
                if number % 30 == 0:
                    send(protocol.Marker(FLOOD, str(number), sequence=number + 1))
                    send(message(number // 30, pixels, QUIET, fps=2))
            for _, arrival in taker.take(0):
                taken.append((clock.now_s, arrival.result()))
                clock.now_s += 0.1 * isinstance(arrival.result(), protocol.FrameMessage)
    return taken


def delays_s(taken, stream_id):
    frames = [(at_s, m) for at_s, m in taken if isinstance(m, protocol.FrameMessage)]
    return {m.sequence: at_s - m.time_ns / 1e9 for at_s, m in frames if m.stream_id == stream_id}


def test_a_receiver_that_cannot_keep_up_skips_frames_evenly_and_nothing_else(monkeypatch):
    skips = []
    taken = flood(monkeypatch, lambda: skips.append(1))
    flooded, quiet = delays_s(taken, FLOOD), delays_s(taken, QUIET)
    assert skips
    assert max(flooded.values()) < batch_reader.BEHIND_S
    late = [number for number in flooded if number > 300]
    assert max(flooded[number] for number in late) < 0.2
    assert max(b - a for a, b in pairwise(late)) <= 13
    assert list(quiet) == list(range(40))
    assert max(quiet.values()) < 0.5
    markers = [m.name for _, m in taken if isinstance(m, protocol.Marker)]
    assert markers == [str(number) for number in range(0, 1200, 30)]


def test_senders_that_wait_for_the_daemon_lose_nothing(monkeypatch):
    flooded = delays_s(flood(monkeypatch, None), FLOOD)
    assert list(flooded) == list(range(len(flooded)))
    assert max(flooded.values()) > 10


def test_a_burst_after_a_rest_is_taken_whole(monkeypatch):
    with slow_receiver(monkeypatch, pytest.fail) as (taker, clock, send):
        for _ in range(3):
            for number in range(15):
                send(message(number, picture()))
            while taker.take(0):
                clock.now_s += 0.1


def test_the_daemon_says_that_it_skips_and_counts_what_it_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(batch_reader, "BEHIND_S", -1)
    monkeypatch.setattr(protocol, "DEAD_AFTER_S", 1e6)
    with stopping(Rig(tmp_path, None, Settings(ANY_FREE_PORT), skips=True)) as rig:
        game, footage, sent = rig.sender(), frames(600), 0
        game.frame(next(footage))
        game.sync()
        while batch_reader.BEHIND not in rig.problems():
            for _ in range(30):
                game.frame(next(footage))
            sent += 30
            game.sync()
        (account,) = rig.stop().streams
    assert account.frames_dropped > 0
    assert account.frames + account.frames_dropped == sent + 1
    assert rig.problems().count(batch_reader.BEHIND) == 1


def test_frames_lost_to_overload_are_counted_and_are_no_stutter():
    """Field report 13: a slow receiver falls ever further behind."""
    events, found = [], []
    run = make_run(None, events=events)
    game = stream.LiveStream(run, ORIGIN, examiner := Examiner(run.model, 1), [].append)
    game.recording.track = found.extend
    arriving = [n for n in range(400) if n < 120 or n % 45 == 0 or n >= 340]
    for number in arriving:
        game.on_frame(message(number, moving(number)))
        if number % 60 == 0:
            examiner.examine_batch()
            game.poll()
    game.end()
    game.abandon()
    game.poll()
    account = game.account()
    assert found == []
    assert account.frames_dropped == 400 - len(arriving)
    assert account.frames_skipped > 0
    assert account.examined_s < account.duration_s
    assert any("detector cannot keep up" in event.text for event in events)


def test_a_4k_stream_that_nothing_reads_holds_only_so_much():
    """Field report 14: large frames use up the memory."""
    events = []
    run = make_run(None, events=events)
    game = stream.LiveStream(run, ORIGIN, _examiner := Examiner(run.model, 1), [].append)
    pixels, held = np.zeros((2160, 3840, 3), np.uint8), weakref.WeakSet()
    pixels[:, :1000] = 200

    class Loan(np.ndarray):  # counts as a frame of its own, at no cost
        __hash__ = object.__hash__

    for number in range(150):
        held.add(loan := pixels.view(Loan))
        game.on_frame(message(number, loan, fps=5))
    budget_bytes = stream.EXAMINE_BYTES + stream.RECORD_BYTES
    assert 1 < len(held) <= budget_bytes // pixels.nbytes + 2
    game.recording.thread.start()
    game.end()
    game.abandon()
    game.poll()
    until(lambda: not game.is_running)
    sizes = {packet.size for packet in game.recording.recorder.ring.between(0, 30_000)}
    assert sizes == {(1280, 720)}
    (said,) = (event.text for event in events if not event.problem)
    assert all(number in said for number in ("3840x2160", "24 MiB", "256 MiB", "1280x720"))
