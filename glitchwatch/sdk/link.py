"""The thread that carries an outbox to the daemon, whenever there is one."""

import contextlib
import logging
import os
import socket
import sys
import threading
import time
from collections.abc import Sequence
from enum import Enum, auto

import zmq

from glitchwatch.sdk import protocol
from glitchwatch.sdk.dialer import Dialer, Verdict
from glitchwatch.sdk.outbox import Outbox, Parts
from glitchwatch.sdk.protocol import FrameMessage, Hello, ProtocolError, Refusal, Welcome
from glitchwatch.sdk.sharing import Sharing

CLOSE_WAIT_S = 0.35
_FLUSH_S = 3.0  # after close has returned, the thread goes on trying, if the process lives
_GREET_AGAIN_S = 2.0


class _State(Enum):
    STARTING = auto()  # frames wait, so that a game's first ones are not lost
    ABSENT = auto()
    GREETED = auto()  # frames flow without waiting for the answer
    WELCOMED = auto()
    REFUSED = auto()


class NoLink:
    """For a client that is switched off: no thread, no socket, and every frame is dropped."""

    def __init__(self, outbox: Outbox, refusal: str | None) -> None:
        self.welcomed, self.refusal = threading.Event(), refusal
        outbox.suspend()

    def wake(self) -> None:
        pass

    def close(self) -> None:
        pass


class Link:
    def __init__(self, address: str, hello: Hello, outbox: Outbox) -> None:
        self.welcomed = threading.Event()
        self.refusal: str | None = None
        self._hello = protocol.encode(hello)
        self._outbox = outbox
        self._state = _State.STARTING
        self._closing = False
        self._owes_hello = False
        self._sent_context: Parts | None = None
        self._greeted_at_s = self._beat_at_s = 0.0
        self._dialer = Dialer(address)
        self._socket = self._dialer.socket
        self._alarm, self._bell = socket.socketpair()
        self._bell.setblocking(False)
        self._thread = threading.Thread(target=self._run, name="glitchwatch-sdk", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        try:  # noqa: SIM105 - `suppress` would add three calls to each frame
            self._bell.send(b"\0")
        except OSError:  # full, so it is ringing already; or closed
            pass

    def close(self) -> None:
        self._closing = True
        self.wake()
        if self._thread is not threading.current_thread():  # the collector runs on any thread
            self._thread.join(CLOSE_WAIT_S)

    def _run(self) -> None:
        if sys.platform == "linux":  # so that waking this thread does not give it the game's core
            with contextlib.suppress(OSError):
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        try:
            while not self._closing:
                self._step()
            self._flush()
        except Exception:
            logging.getLogger(__name__).exception("glitchwatch has stopped sending frames")
        finally:
            linger_ms = int(_FLUSH_S * 1000) if self._is_flowing() else 0
            self._enter(_State.ABSENT)
            self._forget_memory()
            self._dialer.close(linger_ms)
            self._alarm.close()
            self._bell.close()

    def _flush(self) -> None:
        deadline_s = time.monotonic() + _FLUSH_S
        hurry_at_s = time.monotonic() + CLOSE_WAIT_S / 3
        while self._state is _State.STARTING and time.monotonic() < deadline_s:
            self._step()
        self._outbox.put_goodbye()
        self._beat_at_s = deadline_s + _FLUSH_S  # nothing follows a goodbye
        while self._is_flowing() and self._outbox.first() and time.monotonic() < deadline_s:
            if time.monotonic() > hurry_at_s:
                self._outbox.make_way_for_reports()
            self._step()
        # Closing with a reply unread resets the connection, and the daemon loses what is in flight.
        while self._awaits_reply() and time.monotonic() < deadline_s:
            self._greeted_at_s = deadline_s
            self._step()

    def _awaits_reply(self) -> bool:
        return self._state is _State.GREETED or self._outbox.sharing.awaits_answer

    def _forget_memory(self) -> None:
        self._outbox.sharing = Sharing(self._outbox.stream_id)

    def _is_flowing(self) -> bool:
        return self._state in (_State.GREETED, _State.WELCOMED)

    def _step(self) -> None:
        self._wait()
        self._read_events()
        self._read_replies()
        now_s = time.monotonic()
        unwelcomed = self._state in (_State.GREETED, _State.REFUSED)
        if unwelcomed and now_s - self._greeted_at_s > _GREET_AGAIN_S:
            self._owes_hello, self._greeted_at_s = True, now_s
        if self._is_flowing() and now_s >= self._beat_at_s:
            self._beat_at_s = now_s + protocol.HEARTBEAT_S
            self._outbox.put_heartbeat()
        with contextlib.suppress(zmq.Again):  # the daemon is behind; POLLOUT says when to go on
            self._write()

    def _wait(self) -> None:
        has_more = self._owes_hello or (self._is_flowing() and self._outbox.first())
        poller = zmq.Poller()
        poller.register(self._socket, zmq.POLLIN | (zmq.POLLOUT if has_more else 0))
        poller.register(self._dialer.monitor, zmq.POLLIN)
        poller.register(self._alarm.fileno(), zmq.POLLIN)
        wait_s = protocol.HEARTBEAT_S
        if self._is_flowing():
            wait_s = min(wait_s, max(0.0, self._beat_at_s - time.monotonic()))
        if self._alarm.fileno() in dict(poller.poll(int(wait_s * 1000) + 1)):
            self._alarm.recv(4096)

    def _read_events(self) -> None:
        for verdict in self._dialer.verdicts():
            self._forget_memory()
            self.refusal = None if verdict in (Verdict.OPEN, Verdict.NO_DAEMON) else str(verdict)
            self._enter(_State.GREETED if verdict is Verdict.OPEN else _State.ABSENT)

    def _read_replies(self) -> None:
        while self._socket.poll(0):
            try:
                reply = protocol.decode(self._socket.recv_multipart())
            except ProtocolError as error:
                reply = Refusal(protocol.NO_STREAM, reason=f"its reply is unreadable: {error}")
            if self._state in (_State.STARTING, _State.ABSENT):
                continue  # from a daemon that has gone
            self._outbox.sharing.take_reply(reply)
            if isinstance(reply, Welcome):
                self.refusal = None
                self._enter(_State.WELCOMED)
            elif isinstance(reply, Refusal):
                self._take_refusal(reply)

    def _take_refusal(self, refusal: Refusal) -> None:
        if refusal.code == protocol.UNKNOWN_STREAM:
            if self._state is _State.WELCOMED:  # otherwise it answers what was already in flight
                self._enter(_State.GREETED)
            return
        if refusal.code != protocol.BAD_MESSAGE:
            self._enter(_State.REFUSED)
        self.refusal = refusal.reason or refusal.code

    def _enter(self, state: _State) -> None:
        self._state = state
        self._owes_hello = state is _State.GREETED
        self._greeted_at_s = time.monotonic()
        if not self._is_flowing():
            self._outbox.suspend()
        elif not self._closing:
            self._outbox.resume()
        if state is _State.WELCOMED:
            self.welcomed.set()
        else:
            self.welcomed.clear()

    def _write(self) -> None:
        if self._owes_hello:
            self._socket.send_multipart(self._hello, zmq.DONTWAIT)
            self._owes_hello, self._sent_context = False, None
        # One message a step, so that a busy game cannot keep replies and heartbeats waiting.
        if self._is_flowing() and (entry := self._outbox.first()):
            if entry.context is not None and entry.context is not self._sent_context:
                self._socket.send_multipart(entry.context, zmq.DONTWAIT)
                self._sent_context = entry.context
            if entry.kind is FrameMessage:
                self._write_frame(entry.parts)
            else:
                self._send(entry.parts)
            self._outbox.remove(entry)

    def _write_frame(self, parts: Parts) -> None:
        if not self._closing:
            self._outbox.sharing.prepare(protocol.frame_bytes(parts[0]), self._send)
        self._outbox.sharing.send_frame(parts, self._send)

    def _send(self, parts: Sequence[bytes | memoryview]) -> None:
        # It copies: at exit, pyzmq ends zero-copy sending before the last frames have gone.
        self._socket.send_multipart(parts, zmq.DONTWAIT)
