"""Reads the messages that are waiting, and unpacks their JPEGs on several cores."""

from concurrent.futures import Future, ThreadPoolExecutor

import zmq

from glitchwatch.capture.wire import decompress
from glitchwatch.daemon.listener import Caller, Listener
from glitchwatch.sdk import protocol
from glitchwatch.sdk.dialer import Verdict

_WORKERS = 4  # one thread could unpack the frames of only two or three rigs
_BATCH_PIXELS = _WORKERS * 1920 * 1080
_BATCH_MESSAGES = 32


class Intake:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._pool = ThreadPoolExecutor(_WORKERS, "unpack")
        self._pixels = 0  # in the batch so far

    def take(self, timeout_ms: int) -> list[tuple[Caller, Future[protocol.Message]]]:
        """In order of arrival, waiting only for the first. A faulty one's future raises."""
        batch: list[tuple[Caller, Future[protocol.Message]]] = []
        self._pixels = 0
        while len(batch) < _BATCH_MESSAGES and self._pixels < _BATCH_PIXELS:
            received = list(self._listener.receive(0 if batch else timeout_ms))
            if not received:
                break
            batch += [(caller, self._read(caller, parts)) for caller, parts in received]
        return batch

    def close(self) -> None:
        self._pool.shutdown()
        self._listener.close()

    def _read(self, caller: Caller, parts: list[zmq.Frame]) -> Future[protocol.Message]:
        outcome: Future[protocol.Message] = Future()
        try:
            message = protocol.decode(parts)
            if not caller.allowed:
                reason = str(Verdict.KEY_NOT_ALLOWED)
                raise protocol.ProtocolError(reason, message.stream_id, protocol.NOT_ALLOWED)
            if isinstance(message, protocol.FrameMessage):
                if message.compression:
                    self._pixels += message.width * message.height
                    return self._pool.submit(decompress, message)
                self._pixels = _BATCH_PIXELS  # holding more raw frames would gain nothing
            outcome.set_result(message)
        except Exception as error:  # noqa: BLE001 - raised again where the message is handled
            outcome.set_exception(error)
        return outcome
