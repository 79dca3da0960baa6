"""The daemon: receives every sender's messages, and owns the threads that work on them."""

import threading
import time
from collections import deque
from collections.abc import Callable

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.daemon.batch_reader import BEHIND, BatchReader
from glitchwatch.daemon.keys import KeyFolder
from glitchwatch.daemon.listener import Listener
from glitchwatch.daemon.senders import Senders
from glitchwatch.daemon.settings import NO_LOCAL, Settings
from glitchwatch.daemon.shedding import Shedder, is_wanted
from glitchwatch.daemon.stream import StreamStatus
from glitchwatch.runs.events import Notice
from glitchwatch.runs.examiner import Examiner
from glitchwatch.runs.jobs import Job
from glitchwatch.runs.run import Run
from glitchwatch.runs.writer import Writer
from glitchwatch.sdk import protocol
from glitchwatch.store.record import RunRecord, StreamRecord
from glitchwatch.store.shortfalls import live_shortfalls
from glitchwatch.system.heap import keep_trimming

__all__ = ["Daemon", "Settings"]

STUCK_DETECTOR_S = 20.0  # how long stopping waits for one batch

_POLL_MS = 50
_TICK_S = 0.1
_MAX_TICK_S = 0.5  # more means that this process was held up, not that a sender was silent
_DRAIN_S = 1.0
_ENDING_POLL_S = 0.01


class Daemon:
    """Listens as soon as it is made. `start` it, and always `stop` it."""

    def __init__(self, run: Run, settings: Settings) -> None:
        self.run, self._settings = run, settings
        self.local_address: str | None = None  # the second address that a daemon with keys has
        listener = Listener()
        try:
            self.address = self._listen(listener)
        except BaseException:
            listener.close()
            raise
        on_skip = (lambda: run.warn_once("slow", BEHIND)) if settings.real_time else None
        self._reader = BatchReader(listener, on_skip)
        self._manual_requests: deque[None] = deque(maxlen=1)
        self._stopping = threading.Event()
        self._writer = Writer(run)
        self._examiner = Examiner(run.model)
        self._senders = Senders(run, settings, self._examiner, self._writer.put)
        self._receiver = threading.Thread(target=self._keep_receiving, name="receive", daemon=True)
        self._shedder = Shedder(listener.throttle, run.tell)
        self._gives_way = settings.gives_way and is_wanted()
        chores = [keep_trimming, *[self._shedder.keep_shedding] * self._gives_way]
        self._chores = [
            threading.Thread(target=chore, args=[self._stopping], daemon=True) for chore in chores
        ]

    def start(self) -> None:
        for thread in (self._writer.thread, self._examiner.thread, self._receiver, *self._chores):
            thread.start()

    @property
    def healthy(self) -> bool:
        """False if one of its threads has died, which only a bug can cause."""
        threads = self._writer.thread, self._examiner.thread, self._receiver
        return all(thread.is_alive() for thread in threads)

    def status(self) -> list[StreamStatus]:
        return [stream.status() for stream in self._senders.streams]

    def accounts(self) -> list[StreamRecord]:
        """Of every stream so far."""
        return self._senders.accounts()

    def save(self, job: Job) -> None:
        """For an incident that belongs to no stream."""
        self._writer.put(job)

    def save_manual_clip(self) -> None:
        """One for each stream that has shown a frame."""
        self._manual_requests.append(None)

    def stop(
        self,
        should_abort: Callable[[], bool] = lambda: False,
        find_shortfalls: Callable[[RunRecord], list[str]] = live_shortfalls,
    ) -> RunRecord:
        """Examine what has arrived, unless told to should_abort, and finish every clip."""
        self._stopping.set()
        for thread in (self._receiver, *self._chores):
            thread.join()
        self._reader.close()
        self._senders.end()  # with the receiver gone, this thread owns the streams
        self._await_streams(should_abort)
        self._examiner.stop()
        self._writer.stop()
        self._writer.thread.join()
        self._examiner.thread.join(_DRAIN_S)
        self._senders.retire_finished()
        return self.run.finish(self.accounts(), find_shortfalls)

    def _listen(self, listener: Listener) -> str:
        settings = self._settings
        settings.check()
        if settings.keys is None:
            return listener.open(settings.address)
        keys = KeyFolder(settings.keys)
        address = listener.open_to_rigs(settings.address, keys, self.run.warn_once)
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
            self.run.warn_once("local", f"Hooks on this machine cannot reach this daemon. {error}")
        else:
            self.run.tell(Notice(f"Hooks on this machine need no key at {self.local_address}."))

    def _await_streams(self, should_abort: Callable[[], bool]) -> None:
        batches, waited_s = self._examiner.batches, 0.0
        while any(stream.is_running for stream in self._senders.streams):
            time.sleep(_ENDING_POLL_S)
            waited_s = waited_s + _ENDING_POLL_S if batches == self._examiner.batches else 0.0
            batches = self._examiner.batches
            if should_abort() or waited_s > STUCK_DETECTOR_S:
                for stream in self._senders.streams:
                    stream.abandon()
            self._senders.poll()

    def _keep_receiving(self) -> None:
        last_tick_s = time.monotonic()
        while not self._stopping.is_set():
            self._receive(_POLL_MS)
            if (elapsed_s := time.monotonic() - last_tick_s) >= _TICK_S:
                last_tick_s += elapsed_s
                self._tick(min(elapsed_s, _MAX_TICK_S))
        deadline_s = time.monotonic() + _DRAIN_S
        while self._receive(_POLL_MS * 2) and time.monotonic() < deadline_s:
            pass
        self._answer_manual_request()

    def _receive(self, timeout_ms: int) -> bool:
        arrivals = self._reader.take(timeout_ms)
        for peer, message in arrivals:
            if reply := self._senders.answer(peer, message):
                peer.reply(protocol.encode(reply))
        self._senders.poll()
        return bool(arrivals)

    def _tick(self, elapsed_s: float) -> None:
        self._answer_manual_request()
        self._senders.retire_finished()
        for stream in self._senders.streams:
            if self._gives_way and not stream.origin.is_remote:
                stream.give_way(self._shedder.effort)
        if self._settings.real_time:
            self._senders.pass_time(elapsed_s)

    def _answer_manual_request(self) -> None:
        if self._manual_requests:
            self._manual_requests.clear()
            self._senders.save_manual_clips()
