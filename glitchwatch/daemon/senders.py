"""Answers each sender's messages, and keeps a stream for it until that has finished."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace

from glitchwatch import __version__
from glitchwatch.core.errors import explain
from glitchwatch.daemon.clock import StoppedClockCheck
from glitchwatch.daemon.listener import Peer
from glitchwatch.daemon.settings import Settings
from glitchwatch.daemon.shared_frames import local_features
from glitchwatch.daemon.stream import LiveStream
from glitchwatch.runs.events import Notice
from glitchwatch.runs.examiner import Examiner
from glitchwatch.runs.jobs import Job
from glitchwatch.runs.recorder import Origin
from glitchwatch.runs.run import Run
from glitchwatch.sdk import protocol
from glitchwatch.store.record import Source, StreamRecord, System

MAX_STREAMS = 16


class Senders:
    """For the receiver's thread. Any may read `streams` and `accounts`."""

    def __init__(
        self, run: Run, settings: Settings, examiner: Examiner, save: Callable[[Job], None]
    ) -> None:
        self.streams: list[LiveStream] = []  # replaced, never changed; includes those still ending
        self._run, self._settings = run, settings
        self._examiner, self._save = examiner, save
        self._sending: dict[bytes, LiveStream] = {}
        self._clock_checks: dict[bytes, StoppedClockCheck] = {}  # with the keys of `_sending`
        self._accounts: list[StreamRecord] = []  # of streams that are done
        self._is_remote = False  # the sender being answered

    def accounts(self) -> list[StreamRecord]:
        so_far = [*(stream.account() for stream in self.streams), *self._accounts]
        once = {account.source.stream: account for account in so_far}
        return [once[number] for number in sorted(once)]

    def poll(self) -> None:
        for stream in self.streams:
            stream.poll()

    def pass_time(self, elapsed_s: float) -> None:
        for stream_id, stream in list(self._sending.items()):
            stream.on_silence(elapsed_s)
            self._end_if_over(stream_id)

    def save_manual_clips(self) -> None:
        saved = [stream.save_manual_clip() for stream in self._sending.values()]
        if not any(saved):
            self._run.tell(Notice("There is no picture to save yet."))

    def end(self) -> None:
        for stream_id in list(self._sending):
            self._sending.pop(stream_id).end()

    def retire_finished(self) -> None:
        finished = [stream for stream in self.streams if not stream.is_running]
        self._accounts += [stream.account() for stream in finished]
        self._set_streams([stream for stream in self.streams if stream not in finished])

    def answer(
        self, peer: Peer, arrival: Future[protocol.Message]
    ) -> protocol.Welcome | protocol.Refusal | None:
        try:
            message = arrival.result()
            if isinstance(message, protocol.Hello) and peer.rig:
                # Rigs run the same game, so only the key tells whose glitch it was.
                message = replace(message, name=f"{peer.rig} {message.name}".rstrip())
            self._is_remote = bool(peer.rig)
            return self._handle(message)
        except protocol.ProtocolError as error:
            if peer.allowed:  # the authenticator reports the others
                self._refuse(str(error))
            return error.refusal()
        except Exception as error:  # noqa: BLE001 - no message may take the other streams down
            self._refuse(explain(error))
            return None

    def _refuse(self, cause: str) -> None:
        self._run.messages_refused += 1
        self._run.warn_once("message", f"A sender's message was refused: {cause}.")

    def _handle(self, message: protocol.Message) -> protocol.Welcome | protocol.Refusal | None:
        if isinstance(message, protocol.Hello):
            return self._on_hello(message)
        if isinstance(message, protocol.Unknown | protocol.Welcome | protocol.Refusal):
            return None
        stream = self._sending.get(message.stream_id)
        if stream is None:
            return protocol.Refusal(message.stream_id, protocol.UNKNOWN_STREAM, "say hello first")
        stream.silent_s = 0.0
        match message:
            case protocol.FrameMessage():
                stream.on_frame(message)
                if self._clock_checks[message.stream_id].begins(message.time_ns):
                    self._run.warn_once("clock", _stopped_clock_text(stream.label))
            case protocol.Context():
                stream.on_context(message)
            case protocol.Marker():
                stream.on_marker(message)
            case protocol.Heartbeat() if self._settings.real_time:
                self._take_heartbeat(stream, message)
            case protocol.MemoryFailure() if not stream.lacks_shared_memory:
                stream.lacks_shared_memory = True
                self._run.tell(_socket_notice(stream.label, message))
            case protocol.Goodbye():
                stream.on_goodbye(message.sequence)
                self._end_if_over(message.stream_id)
        return None

    def _take_heartbeat(self, stream: LiveStream, beat: protocol.Heartbeat) -> None:
        has_changed = stream.on_heartbeat(beat)
        if has_changed and self._settings.tell_status:
            self._run.tell(_status_notice(stream.label, beat))
        elif beat.status is protocol.SourceStatus.DOWN:
            # A capture is down while it starts, but a hook that is down will never send a frame.
            status = stream.status()
            if status.latest is None and status.account.source.type == "engine":
                self._run.warn_once("down", _status_notice(stream.label, beat).text)

    def _on_hello(self, hello: protocol.Hello) -> protocol.Welcome | protocol.Refusal:
        if hello.stream_id not in self._sending:
            self.retire_finished()
            if len(self.streams) >= MAX_STREAMS:
                reason = f"the daemon has {MAX_STREAMS} streams, its limit; start another daemon"
                self._refuse(reason)
                return protocol.Refusal(hello.stream_id, protocol.BUSY, reason)
            self._open(hello)
        self._sending[hello.stream_id].silent_s = 0.0
        features = *protocol.FEATURES, *(() if self._is_remote else local_features())
        return protocol.Welcome(hello.stream_id, __version__, features)

    def _open(self, hello: protocol.Hello) -> None:
        number = len(self._accounts) + len(self.streams) + 1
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
            is_remote=self._is_remote,
        )
        stream = self._settings.make_stream(self._run, origin, self._examiner, self._save)
        stream.recording.thread.start()
        self._sending[hello.stream_id] = stream
        self._clock_checks[hello.stream_id] = StoppedClockCheck()
        self._set_streams([*self.streams, stream])
        self._run.tell(Notice(f"{stream.label} connected."))

    def _end_if_over(self, stream_id: bytes) -> None:
        if (stream := self._sending.get(stream_id)) and stream.is_over():
            del self._clock_checks[stream_id]
            self._sending.pop(stream_id).end()
            if notice := stream.end_notice():
                self._run.tell(notice)

    def _set_streams(self, streams: list[LiveStream]) -> None:
        for stream in streams:
            stream.share_memory(len(streams))
        self.streams = streams


def _stopped_clock_text(label: str) -> str:
    return (
        f"The clock of {label} stands still or runs backward, so few of its frames are examined. "
        "Stamp frames with a monotonic clock, in nanoseconds."
    )


def _socket_notice(label: str, failure: protocol.MemoryFailure) -> Notice:
    reason = failure.reason[:300].rstrip(".") or "no reason given"
    if failure.side == "daemon":
        cause = f"glitchwatch cannot make shared memory for it ({reason})."
    else:
        cause = (
            f"it cannot open glitchwatch's shared memory ({reason}). To share memory, run both as"
            " one user, in one session and one container."
        )
    return Notice(f"{label} sends its frames through the socket, which takes more CPU: {cause}")


def _status_notice(label: str, beat: protocol.Heartbeat) -> Notice:
    if beat.status is protocol.SourceStatus.LIVE:
        return Notice(f"{label} is being watched again.")
    cause = beat.detail[:300].rstrip(".") or f"it is {beat.status.value}"
    is_down = beat.status is protocol.SourceStatus.DOWN
    return Notice(f"{label} is not being watched: {cause}.", problem=is_down)
