"""The daemon's real listener with no detectors behind it, for tests of shared memory."""

import ctypes
import fcntl
import os
import re
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from glitchwatch.daemon.listener import ANY_FREE_PORT, Listener
from glitchwatch.daemon.shared_frames import local_features
from glitchwatch.sdk import protocol
from glitchwatch.sdk.memory import memory_bytes
from tests.sdk.listener import DEADLINE_S

NAME = "ab" * 16
BAD_OFFERS = {
    "a file": "another file is in its place",
    "other memory": "another file is in its place",
    "unsealed": "not sealed",
    "short": "not sealed",
    "no slots": "malformed",
}


def is_shared(frame):
    """Whether its pixels still lie where the sender put them."""
    return isinstance(frame.data.obj, ctypes.Array)


def memories(process="self"):
    """The names of those that the process has mapped or open."""
    text = Path(f"/proc/{process}/maps").read_text()
    for link in Path(f"/proc/{process}/fd").iterdir():
        with suppress(OSError):
            text += str(link.readlink())
    return set(re.findall("memfd:glitchwatch-([0-9a-f]{32})", text))


def mapped_bytes(name, process="self"):
    """How much of that memory the process can use with no page fault."""
    text = Path(f"/proc/{process}/smaps").read_text()
    return 1024 * max(map(int, re.findall(rf"{name}.*?\nRss: +(\d+)", text, re.DOTALL)), default=0)


class Receiver:
    """The test's own thread drives it, so it is stalled between calls. It keeps no frame."""

    def __init__(self, listener, address):
        self.listener, self.address = listener, listener.open(address)

    def receive(self):
        for peer, parts in self.listener.receive(10):
            message = protocol.decode(parts)
            if isinstance(message, protocol.Hello):
                welcome = protocol.Welcome(message.stream_id, features=local_features())
                peer.reply(protocol.encode(welcome))
            return message
        return None

    def until(self, condition):
        deadline = time.monotonic() + DEADLINE_S
        while not condition():
            assert time.monotonic() < deadline
            self.receive()

    def frame(self):
        deadline = time.monotonic() + DEADLINE_S
        while not isinstance(message := self.receive(), protocol.FrameMessage):
            assert time.monotonic() < deadline
        return message

    def share_with(self, client, pixels):
        self.until(lambda: client.connected)
        assert client.send(pixels)
        self.frame()
        self.until(lambda: client.shares_memory)


@contextmanager
def receiving(address=ANY_FREE_PORT):
    with closing(Listener()) as listener:
        yield Receiver(listener, address)


@contextmanager
def bad_offer(kind, folder, listener, send):
    """Answers a sender's request with it. The sender must say why not, and write nothing there."""
    slot_bytes = 1 << 20
    size_bytes = memory_bytes(4, slot_bytes) - (kind == "short")
    name = f"glitchwatch-{'cd' * 16 if kind == 'other memory' else NAME}"
    if kind == "a file":
        file = os.open(folder / name, os.O_RDWR | os.O_CREAT)
    else:
        file = os.memfd_create(name, os.MFD_ALLOW_SEALING)
    with os.fdopen(file, "rb") as contents:
        os.ftruncate(file, size_bytes)
        if kind not in ("a file", "unsealed"):
            fcntl.fcntl(file, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
        send()
        stream_id = listener.next(protocol.MemoryRequest).stream_id
        slots = 0 if kind == "no slots" else 4
        listener.reply(protocol.MemoryOffer(stream_id, NAME, os.getpid(), file, slots, slot_bytes))
        listener.until(lambda: (send(), listener.all(protocol.MemoryFailure))[1])
        assert BAD_OFFERS[kind] in listener.all(protocol.MemoryFailure)[0].reason
        yield
        assert contents.read() == bytes(size_bytes)
        assert len(listener.all(protocol.MemoryRequest)) == 1
