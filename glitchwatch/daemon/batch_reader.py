"""Reads the messages that are waiting, and unpacks their JPEGs on several cores.

Buffers between a sender and here can hold minutes of small frames. So a receiver that has long had
no rest skips to each stream's newest frame, which keeps the delay short and the gaps even.
"""

import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain

from glitchwatch.capture.hooks.wire import decompress
from glitchwatch.daemon.listener import Listener, Peer
from glitchwatch.daemon.zmtp import Part
from glitchwatch.sdk import protocol
from glitchwatch.sdk.dialer import Verdict

BEHIND_S = 2.0  # with no rest for this long, it is more than a burst
BEHIND = (
    "The daemon cannot keep up with the frames that arrive, so it skips some, and may miss a short "
    "glitch. Send fewer or smaller frames, or fewer streams."
)

_WORKERS = 4  # one thread could unpack the frames of only two or three rigs
_BATCH_PIXELS = _WORKERS * 1920 * 1080
_BATCH_MESSAGES = 32
_SKIPPED_MESSAGES = 1000  # in one batch, so that no flood holds up the receiver's other duties
_MAX_BATCH_S = 0.5  # more may mean that this process was held up

_Arrival = tuple[Peer, protocol.Message | Exception]


class BatchReader:
    def __init__(self, listener: Listener, on_skip: Callable[[], None] | None = None) -> None:
        """With no `on_skip`, senders wait for the daemon, and nothing is skipped."""
        self._listener, self._on_skip = listener, on_skip
        self._pool = ThreadPoolExecutor(_WORKERS, "unpack")
        self._busy_s, self._taken_at_s = 0.0, time.monotonic()

    def take(self, timeout_ms: int) -> list[tuple[Peer, Future[protocol.Message]]]:
        """In order of arrival, waiting only for the first. A faulty one's future raises."""
        arrivals = self._arrivals(timeout_ms)
        skips = self._on_skip is not None and self._busy_s > BEHIND_S
        batch = self._newest(arrivals) if skips else _next_few(arrivals)
        return [(peer, self._unpacked(message)) for peer, message in batch]

    def close(self) -> None:
        self._pool.shutdown()
        self._listener.close()

    def _arrivals(self, timeout_ms: int) -> Iterator[list[_Arrival]]:
        """One message from each socket at a time."""
        busy_s = min(time.monotonic() - self._taken_at_s, _MAX_BATCH_S)
        first = self._receive(0)
        self._busy_s = self._busy_s + busy_s if first else 0.0
        first = first or self._receive(timeout_ms)
        self._taken_at_s = time.monotonic()
        return chain([first], iter(lambda: self._receive(0), [])) if first else iter(())

    def _receive(self, timeout_ms: int) -> list[_Arrival]:
        return [(who, _read(who, parts)) for who, parts in self._listener.receive(timeout_ms)]

    def _newest(self, arrivals: Iterator[list[_Arrival]]) -> list[_Arrival]:
        """Every message but the frames that a later one has overtaken."""
        kept: dict[Hashable, _Arrival] = {}
        count = pixels = 0
        for some in arrivals:
            for peer, message in some:
                count += 1
                key = message.stream_id if isinstance(message, protocol.FrameMessage) else count
                pixels += _pixels(message) - _pixels(kept.pop(key, (peer, None))[1])
                kept[key] = peer, message
            if count >= _SKIPPED_MESSAGES or pixels > 2 * _BATCH_PIXELS:
                break
        if self._on_skip and len(kept) < count:
            self._on_skip()
        return list(kept.values())

    def _unpacked(self, message: protocol.Message | Exception) -> Future[protocol.Message]:
        if isinstance(message, protocol.FrameMessage) and message.compression:
            return self._pool.submit(decompress, message)
        outcome: Future[protocol.Message] = Future()
        if isinstance(message, Exception):
            outcome.set_exception(message)
        else:
            outcome.set_result(message)
        return outcome


def _next_few(arrivals: Iterator[list[_Arrival]]) -> list[_Arrival]:
    batch: list[_Arrival] = []
    pixels = 0
    for some in arrivals:
        batch += some
        for _, message in some:
            if isinstance(message, protocol.FrameMessage):
                # Holding more raw frames would gain nothing.
                pixels += _pixels(message) if message.compression else _BATCH_PIXELS
        if len(batch) >= _BATCH_MESSAGES or pixels >= _BATCH_PIXELS:
            break
    return batch


def _pixels(message: object) -> int:
    return message.width * message.height if isinstance(message, protocol.FrameMessage) else 0


def _read(peer: Peer, parts: list[Part]) -> protocol.Message | Exception:
    if peer.fault:
        return protocol.ProtocolError(peer.fault)
    try:
        message = protocol.decode(parts)
    except Exception as error:  # noqa: BLE001 - raised again where the message is handled
        return error
    if peer.allowed:
        return message
    reason = str(Verdict.KEY_NOT_ALLOWED)
    return protocol.ProtocolError(reason, message.stream_id, protocol.NOT_ALLOWED)
