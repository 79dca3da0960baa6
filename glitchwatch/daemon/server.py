"""The daemon: receives every sender's messages, and owns the threads that work on them."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path

from glitchwatch import __version__
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.daemon.doorkeeper import check_keys
from glitchwatch.daemon.events import Notice
from glitchwatch.daemon.examiner import Examiner
from glitchwatch.daemon.intake import Intake
from glitchwatch.daemon.listener import Caller, Listener, endpoint, loopback_endpoint
from glitchwatch.daemon.recorder import Origin
from glitchwatch.daemon.run import Run, explain
from glitchwatch.daemon.stream import Stream, StreamStatus, Tap
from glitchwatch.daemon.writer import Writer
from glitchwatch.sdk import protocol
from glitchwatch.store.keys import KeyFolder
from glitchwatch.store.record import RunRecord, Source, StreamRecord, System

MAX_STREAMS = 16
NO_LOCAL = "off"
STUCK_DETECTOR_S = 20.0  # how long stopping waits for one batch

_POLL_MS = 50
_ROUNDS_S = 0.1
_LONGEST_ROUND_S = 0.5  # more means that this process was held up, not that a sender was silent
_DRAIN_S = 1.0


@dataclass(frozen=True, slots=True)
class Settings:
    address: str = protocol.DEFAULT_ADDRESS
    game: str | None = None  # for senders that name none
    build: str | None = None
    # False for a sender that steps its own clock and may pause: its waiting is no still screen.
    real_time: bool = True
    tell_status: bool = True  # False where the sender tells the same user itself
    tap: Tap | None = None
    keys: Path | None = None  # with this folder, `address` takes only the rigs that it allows
    # With keys, the address for this machine's senders, or NO_LOCAL. None tries the usual one.
    local: str | None = None

    def check(self) -> None:
        if self.keys is None:
            if self.local is not None:
                raise GlitchwatchError("--local needs --keys. Without keys, give --listen alone.")
            loopback_endpoint(self.address)
            return
        endpoint(self.address)
        if self.local not in (None, NO_LOCAL):
            loopback_endpoint(self.local)
        check_keys(KeyFolder(self.keys))


class Daemon:
    """Listens from construction on. `start` it, and always `stop` it."""

    def __init__(self, run: Run, settings: Settings) -> None:
        self.run, self._settings = run, settings
        self.local_address: str | None = None  # the second address that a daemon with keys has
        listener = Listener()
        try:
            self.address = self._listen(listener)
        except BaseException:
            listener.close()
            raise
        self._intake = Intake(listener)
        self._sending: dict[bytes, Stream] = {}
        self._streams: list[Stream] = []  # replaced, never changed; includes those still ending
        self._accounts: list[StreamRecord] = []  # of streams that are done
        self._manual_requests: deque[None] = deque(maxlen=1)
        self._stopping = False
        self._writer = Writer(run)
        self._examiner = Examiner(run, lambda: self._streams)
        self._receiver = threading.Thread(target=self._keep_receiving, name="receive", daemon=True)

    def start(self) -> None:
        for thread in (self._writer.thread, self._examiner.thread, self._receiver):
            thread.start()

    @property
    def healthy(self) -> bool:
        """False if one of its threads has died, which only a bug can cause."""
        threads = self._writer.thread, self._examiner.thread, self._receiver
        return all(thread.is_alive() for thread in threads)

    def status(self) -> list[StreamStatus]:
        return [stream.status() for stream in self._streams]

    def save_manual_clip(self) -> None:
        """One for each stream that has shown a frame."""
        self._manual_requests.append(None)

    def stop(self, hurry: Callable[[], bool] = lambda: False) -> RunRecord:
        """Examine what has arrived, unless told to hurry, and finish every clip."""
        self._stopping = True
        self._receiver.join()
        self._intake.close()
        for stream_id in list(self._sending):
            self._sending.pop(stream_id).end()
        for stream in self._streams:
            self._await(stream, hurry)
        self._examiner.stop()
        self._writer.stop()
        self._writer.thread.join()
        self._examiner.thread.join(_DRAIN_S)
        self._retire_finished()
        return self.run.finish(sorted(self._accounts, key=lambda account: account.source.stream))

    def _listen(self, listener: Listener) -> str:
        settings = self._settings
        settings.check()
        if settings.keys is None:
            return listener.open(settings.address)
        keys = KeyFolder(settings.keys)
        address = listener.open_to_rigs(settings.address, keys, self.run.complain)
        if settings.local != NO_LOCAL:
            self._listen_locally(listener)
        return address

    def _listen_locally(self, listener: Listener) -> None:
        asked = self._settings.local
        try:
            self.local_address = listener.open(asked or protocol.DEFAULT_ADDRESS, "--local")
        except GlitchwatchError as error:
            if asked:
                raise
            self.run.complain("local", f"Hooks on this machine cannot reach this daemon. {error}")
        else:
            self.run.tell(Notice(f"Hooks on this machine need no key at {self.local_address}."))

    def _await(self, stream: Stream, hurry: Callable[[], bool]) -> None:
        batches, waited_s = self._examiner.batches, 0.0
        while stream.thread.is_alive():
            stream.thread.join(_ROUNDS_S)
            waited_s = waited_s + _ROUNDS_S if batches == self._examiner.batches else 0.0
            batches = self._examiner.batches
            if hurry() or waited_s > STUCK_DETECTOR_S:
                for each in self._streams:
                    each.conclude_last()

    def _keep_receiving(self) -> None:
        last_round_s = time.monotonic()
        while not self._stopping:
            self._receive(_POLL_MS)
            if (elapsed_s := time.monotonic() - last_round_s) >= _ROUNDS_S:
                last_round_s += elapsed_s
                self._make_rounds(min(elapsed_s, _LONGEST_ROUND_S))
        deadline_s = time.monotonic() + _DRAIN_S
        while self._receive(_POLL_MS * 2) and time.monotonic() < deadline_s:
            pass
        self._answer_manual_request()

    def _receive(self, timeout_ms: int) -> bool:
        arrivals = self._intake.take(timeout_ms)
        for caller, message in arrivals:
            if reply := self._answer(caller, message):
                caller.reply(protocol.encode(reply))
        return bool(arrivals)

    def _answer(
        self, caller: Caller, arrival: Future[protocol.Message]
    ) -> protocol.Welcome | protocol.Refusal | None:
        try:
            message = arrival.result()
            if isinstance(message, protocol.Hello) and caller.rig:
                # Rigs run the same game, so only the key tells whose glitch it was.
                message = replace(message, name=f"{caller.rig} {message.name}".rstrip())
            return self._handle(message)
        except protocol.ProtocolError as error:
            if caller.allowed:  # the doorkeeper tells of the others
                self._refuse(str(error))
            return error.refusal()
        except Exception as error:  # noqa: BLE001 - no message may take the other streams down
            self._refuse(explain(error))
            return None

    def _refuse(self, cause: str) -> None:
        self.run.messages_refused += 1
        self.run.complain("message", f"A sender's message was refused: {cause}.")

    def _handle(self, message: protocol.Message) -> protocol.Welcome | protocol.Refusal | None:
        if isinstance(message, protocol.Hello):
            return self._greet(message)
        if isinstance(message, protocol.Unknown | protocol.Welcome | protocol.Refusal):
            return None
        stream = self._sending.get(message.stream_id)
        if stream is None:
            return protocol.Refusal(message.stream_id, protocol.UNKNOWN_STREAM, "say hello first")
        stream.silent_s = 0.0
        match message:
            case protocol.FrameMessage():
                stream.on_frame(message)
            case protocol.Context():
                stream.on_context(message)
            case protocol.Marker():
                stream.on_marker(message)
            case protocol.Heartbeat() if self._settings.real_time:
                self._take_heartbeat(stream, message)
            case protocol.Goodbye():
                self._sending.pop(message.stream_id).end(message.sequence)
                self.run.tell(Notice(f"{stream.label} ended."))
        return None

    def _take_heartbeat(self, stream: Stream, beat: protocol.Heartbeat) -> None:
        is_news = stream.on_heartbeat(beat)
        if is_news and self._settings.tell_status:
            self.run.tell(_status_notice(stream.label, beat))
        elif beat.status is protocol.SourceStatus.DOWN:
            # A capture is down while it starts, but a hook that is down will never send a frame.
            status = stream.status()
            if status.latest is None and status.account.source.type == "engine":
                self.run.complain("down", _status_notice(stream.label, beat).text)

    def _greet(self, hello: protocol.Hello) -> protocol.Welcome | protocol.Refusal:
        if hello.stream_id not in self._sending:
            self._retire_finished()
            if len(self._streams) >= MAX_STREAMS:
                reason = f"the daemon has {MAX_STREAMS} streams, its limit; start another daemon"
                self._refuse(reason)
                return protocol.Refusal(hello.stream_id, protocol.BUSY, reason)
            self._open(hello)
        self._sending[hello.stream_id].silent_s = 0.0
        return protocol.Welcome(hello.stream_id, __version__)

    def _open(self, hello: protocol.Hello) -> None:
        number = len(self._accounts) + len(self._streams) + 1
        system = {name: hello.system.get(name) for name in System.model_fields}
        origin = Origin(
            Source(
                type="screen" if hello.source == "screen" else "engine",
                name=hello.name,
                stream=number,
            ),
            hello.game or self._settings.game,
            hello.build or self._settings.build,
            System(**{name: str(value) for name, value in system.items() if value}),
        )
        stream = Stream(self.run, origin, self._examiner.wake, self._writer.put, self._settings.tap)
        stream.thread.start()
        self._sending[hello.stream_id] = stream
        self._set_streams([*self._streams, stream])
        self.run.tell(Notice(f"{stream.label} connected."))

    def _make_rounds(self, elapsed_s: float) -> None:
        self._answer_manual_request()
        self._retire_finished()
        for stream_id, stream in list(self._sending.items()) if self._settings.real_time else ():
            stream.on_silence(elapsed_s)
            if stream.silent_s > protocol.DEAD_AFTER_S:
                self._sending.pop(stream_id).end()
                text = f"{stream.label} went silent without a goodbye. Did it crash or hang?"
                self.run.tell(Notice(text, problem=True))

    def _answer_manual_request(self) -> None:
        if self._manual_requests:
            self._manual_requests.clear()
            saved = [stream.save_manual_clip() for stream in self._sending.values()]
            if not any(saved):
                self.run.tell(Notice("There is no picture to save yet."))

    def _retire_finished(self) -> None:
        finished = [stream for stream in self._streams if not stream.thread.is_alive()]
        self._accounts += [stream.account() for stream in finished]
        self._set_streams([stream for stream in self._streams if stream not in finished])

    def _set_streams(self, streams: list[Stream]) -> None:
        for stream in streams:
            stream.share = 1 / len(streams)
        self._streams = streams


def _status_notice(label: str, beat: protocol.Heartbeat) -> Notice:
    if beat.status is protocol.SourceStatus.LIVE:
        return Notice(f"{label} is being watched again.")
    cause = beat.detail[:300].rstrip(".") or f"it is {beat.status.value}"
    is_down = beat.status is protocol.SourceStatus.DOWN
    return Notice(f"{label} is not being watched: {cause}.", problem=is_down)
