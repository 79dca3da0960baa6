"""A real daemon on loopback, and a sender whose every message and timestamp is scripted."""

import os
import time
from contextlib import contextmanager

import zmq

from glitchwatch.daemon.listener import ANY_FREE_PORT
from glitchwatch.daemon.server import Daemon, Settings
from glitchwatch.runs.events import Notice
from glitchwatch.runs.model import LoadedModel
from glitchwatch.runs.run import Run
from glitchwatch.sdk import protocol
from glitchwatch.store.folders import Store
from glitchwatch.store.record import ModelUsed
from tests.pipeline.scene import MagentaModel

DEADLINE_S = 180


def until(condition):
    deadline = time.monotonic() + DEADLINE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value


def make_run(out, detector=None, events=None, plugins=()):
    used = ModelUsed(name="magenta", version="1", sha256="ab" * 32)
    store = out and Store(out)
    if store:
        store.prepare()
    model = LoadedModel(detector or MagentaModel(), used, lambda: "cpu", plugins=plugins)
    return Run("test", model, store, [].append if events is None else events.append)


class Sender:
    """Unlike the SDK it waits for the daemon, so no frame is lost on the way."""

    def __init__(self, address, **hello):
        self.id, self.next = os.urandom(16), 0
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.setsockopt(zmq.LINGER, 0)
        self.socket.connect(address)
        self.send(protocol.Hello, **hello)
        self.greeting = self.reply()

    def send(self, kind, *args, **fields):
        message = kind(self.id, *args, **{"sequence": self.next, **fields})
        self.socket.send_multipart(protocol.encode(message))

    def frame(self, frame):
        width, height = frame.size
        picture = width, height, width * 3, protocol.PixelFormat.RGB, frame.pixels.tobytes()
        self.send(protocol.FrameMessage, *picture, sequence=frame.sequence, time_ns=frame.time_ns)
        self.next = frame.sequence + 1

    def reply(self):
        assert self.socket.poll(DEADLINE_S * 1000)
        return protocol.decode(self.socket.recv_multipart())

    def sync(self):
        """Returns once the daemon has taken in everything sent so far."""
        self.send(protocol.Hello)
        while not isinstance(self.reply(), protocol.Welcome):
            pass


class Rig:
    def __init__(self, out, detector, settings, skips=False, plugins=()):
        self.events, self.senders, self.result = [], [], None
        self.daemon = Daemon(make_run(out, detector, self.events, plugins), settings)
        if not skips:  # on a busy machine, one of `play`'s bursts would pass for overload
            self.daemon._reader._on_skip = None
        self.store = self.daemon.run.store
        self.daemon.start()

    def sender(self, **hello):
        self.senders.append(Sender(self.daemon.address, **hello))
        return self.senders[-1]

    def play(self, sender, frames, most_waiting=0):
        """In bursts that fit the daemon's queues, so that the machine's speed changes nothing."""
        for frame in frames:
            sender.frame(frame)
            if frame.sequence % 15 == 0 or frame.time_s % 1 == 0:
                sender.sync()
                until(lambda: sum(s.waiting for s in self.daemon.status()) <= most_waiting)
        sender.sync()

    def saved(self):
        return self.store.listing().incidents

    def problems(self):
        return [event.text for event in self.events if isinstance(event, Notice) and event.problem]

    def stop(self, **options):
        self.result = self.result or self.daemon.stop(**options)
        return self.result


def running(out, detector=None, real_time=False):
    return stopping(Rig(out, detector, Settings(ANY_FREE_PORT, build="flag", real_time=real_time)))


@contextmanager
def stopping(rig):
    try:
        yield rig
    finally:
        rig.stop(should_abort=lambda: True)
        for sender in rig.senders:
            sender.socket.close()
