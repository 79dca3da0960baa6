"""Carries the streams of this machine's senders to a daemon, compressed and encrypted."""

import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace

import zmq

from glitchwatch.capture.hooks.wire import compress
from glitchwatch.daemon.listener import Listener, Peer
from glitchwatch.daemon.shared_frames import local_features
from glitchwatch.daemon.zmtp import Part
from glitchwatch.sdk import protocol
from glitchwatch.sdk.dialer import ANSWER_S, Dialer, RigKey, Verdict
from glitchwatch.sdk.protocol import FrameMessage, ProtocolError, Refusal

# Enough to ride out a hiccup of the network. Past either, a stream's oldest frame is dropped.
MAX_WAITING_FRAMES = 4
MAX_WAITING_BYTES = 64 << 20
# Other messages are never dropped. Past this, the senders are left to wait, and to drop.
MAX_WAITING_MESSAGES = 256

_MAX_STREAMS = 64  # a sender that crashes says no goodbye, so the longest silent is forgotten
_POLL_MS = 100
_FLUSH_S = 2.0


@dataclass(frozen=True, slots=True, eq=False)
class _Waiting:
    parts: list[Part]  # passed on as they came, so a later release's fields survive
    frame: FrameMessage | None


class Relay:
    """Listens as soon as it is made. `run` it on one thread; others may read its attributes."""

    def __init__(self, listen: str, connect: str, key: RigKey | None, quality: int | None) -> None:
        """With no `quality`, frames are not compressed. Raises ValueError for a bad `connect`."""
        self.verdict: Verdict | None = None  # until the first attempt to connect has ended
        self.refusal: str | None = None  # the daemon's reason, while it refuses a stream
        self.forwarded = self.dropped = 0  # frames
        self._quality = quality
        self._peers: dict[bytes, Peer] = {}  # the streams that said hello on this connection
        self._waiting: deque[_Waiting] = deque()
        self._started_s = time.monotonic()
        self._listener = Listener()
        try:
            self.address = self._listener.open(listen)
            self._dialer = Dialer(connect, key)
        except BaseException:
            self._listener.close()
            raise

    def run(self, stop: threading.Event) -> None:
        try:
            while not stop.is_set():
                self._step()
            deadline_s = time.monotonic() + _FLUSH_S
            while (self._step() or self._waiting) and time.monotonic() < deadline_s:
                pass
        finally:
            self._discard_waiting()
            self._listener.close()
            self._dialer.close(int(_FLUSH_S * 1000) if self.verdict is Verdict.OPEN else 0)

    def _step(self) -> bool:
        """Whether a sender had a message."""
        # Until there is a verdict, senders wait: a refusal would cost them their first frames.
        has_room = self.verdict is not None and len(self._waiting) < MAX_WAITING_MESSAGES
        poller = zmq.Poller()
        poller.register(self._dialer.socket, zmq.POLLIN | (zmq.POLLOUT if self._waiting else 0))
        poller.register(self._dialer.monitor, zmq.POLLIN)
        if has_room and self._listener.local:
            poller.register(self._listener.local.fileno(), zmq.POLLIN)
        poller.poll(_POLL_MS)
        self._follow_connection()
        self._pass_replies_back()
        received = list(self._listener.receive(0)) if has_room else []
        for peer, parts in received:
            try:
                self._take(peer, parts)
            except ProtocolError as error:
                peer.reply(protocol.encode(error.refusal()))
        self._send_waiting()
        return bool(received)

    def _follow_connection(self) -> None:
        for verdict in self._dialer.verdicts():
            self.verdict = verdict
            # What was in flight is lost, so each sender must repeat its hello and its context.
            for stream_id, peer in self._peers.items():
                peer.reply(protocol.encode(self._no_stream(stream_id).refusal()))
            self._peers.clear()
            self._discard_waiting()
            self.refusal = None
        if self.verdict is None and time.monotonic() - self._started_s > ANSWER_S:
            self.verdict = Verdict.NO_DAEMON

    def _no_stream(self, stream_id: bytes) -> ProtocolError:
        if self.verdict is Verdict.OPEN:
            return ProtocolError("say hello first", stream_id, protocol.UNKNOWN_STREAM)
        reason = f"the relay cannot pass frames on: {self.verdict}"
        return ProtocolError(reason, stream_id, protocol.NO_DAEMON)

    def _pass_replies_back(self) -> None:
        while self._dialer.socket.poll(0):
            parts = self._dialer.socket.recv_multipart()
            with suppress(ProtocolError):  # with no stream id, there is nobody to tell
                reply = protocol.decode(parts)
                if peer := self._peers.get(reply.stream_id):
                    self._note(reply)
                    if isinstance(reply, protocol.Welcome):
                        # A later daemon may accept what this relay would refuse.
                        shared = [name for name in protocol.FEATURES if name in reply.features]
                        features = [*shared, *local_features()]  # the memory is the relay's own
                        peer.reply(protocol.encode(replace(reply, features=features)))
                    else:
                        peer.reply([*parts])

    def _note(self, reply: protocol.Message) -> None:
        if isinstance(reply, protocol.Welcome):
            self.refusal = None
        elif isinstance(reply, Refusal) and reply.code != protocol.UNKNOWN_STREAM:
            self.refusal = reply.reason or reply.code

    def _take(self, peer: Peer, parts: list[Part]) -> None:
        message = protocol.decode(parts)
        frame = message if isinstance(message, FrameMessage) else None
        known = self._peers.pop(message.stream_id, None) or isinstance(message, protocol.Hello)
        if not known or self.verdict is not Verdict.OPEN:
            self.dropped += frame is not None
            raise self._no_stream(message.stream_id)
        self._peers[message.stream_id] = peer
        if len(self._peers) > _MAX_STREAMS:
            del self._peers[next(iter(self._peers))]
        self._waiting.append(_Waiting(parts, frame))
        if frame:
            self._drop_stale(frame.stream_id)

    def _drop_stale(self, stream_id: bytes) -> None:
        """The newest frame always stays: if the game then stands still, it is the one on show."""
        frames = [(one, one.frame) for one in self._waiting if one.frame]
        own = [one for one, frame in frames if frame.stream_id == stream_id]
        too_large = sum(len(frame.data) for _, frame in frames) > MAX_WAITING_BYTES
        if len(own) > (1 if too_large else MAX_WAITING_FRAMES):
            self._waiting.remove(own[0])
            self.dropped += 1

    def _send_waiting(self) -> None:
        """A frame is compressed only once it can go, so a dropped one costs nothing."""
        while self._waiting and self._dialer.socket.poll(0, zmq.POLLOUT):
            one = self._waiting.popleft()
            try:
                if one.frame and self._quality:
                    parts = protocol.encode(compress(one.frame, self._quality))
                    self._dialer.socket.send_multipart(parts, zmq.DONTWAIT, copy=False)
                else:
                    self._dialer.socket.send_multipart(one.parts, zmq.DONTWAIT, copy=False)
                self.forwarded += one.frame is not None
            except zmq.Again:  # the connection has just gone
                self.dropped += one.frame is not None

    def _discard_waiting(self) -> None:
        self.dropped += sum(one.frame is not None for one in self._waiting)
        self._waiting.clear()
