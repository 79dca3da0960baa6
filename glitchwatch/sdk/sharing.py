"""Asks the daemon for shared memory, and sends each frame through it or else through the socket."""

from collections.abc import Callable, Sequence

from glitchwatch.sdk import protocol
from glitchwatch.sdk.copier import move
from glitchwatch.sdk.memory import FEATURE, Memory
from glitchwatch.sdk.protocol import MemoryFailure, MemoryOffer, MemoryRequest, Welcome

MIN_SHARED_FRAME_BYTES = 1 << 18  # the socket carries a smaller frame as cheaply

Send = Callable[[Sequence[bytes | memoryview]], None]


class Sharing:
    """For one connection, on the link's thread. Any thread may read `memory`."""

    def __init__(self, stream_id: bytes) -> None:
        self.memory: Memory | None = None
        self.awaits_answer = False
        self._stream_id = stream_id
        self._is_offered = self._has_failed = False
        self._asked_bytes = 0
        self._unsent_failure: MemoryFailure | None = None

    def take_reply(self, reply: protocol.Message) -> None:
        if isinstance(reply, Welcome):
            self._is_offered = FEATURE in reply.features
        elif self.awaits_answer and isinstance(reply, MemoryFailure):
            self.awaits_answer, self._has_failed = False, True
        elif self.awaits_answer and isinstance(reply, MemoryOffer):
            self.awaits_answer = False
            try:
                memory = Memory(reply)
                memory.touch_ahead(0, self._asked_bytes)
                self.memory = memory
            except OSError as error:
                self._has_failed = True
                self._unsent_failure = MemoryFailure(self._stream_id, error.strerror or str(error))

    def prepare(self, frame_bytes: int, send: Send) -> None:
        """Before each frame. If `send` raises, it may be called again."""
        if self._unsent_failure:
            send(protocol.encode(self._unsent_failure))
            self._unsent_failure = None
        if not self._is_offered or self._has_failed or self.awaits_answer:
            return
        fits_bytes = self.memory.slot_bytes if self.memory else MIN_SHARED_FRAME_BYTES - 1
        if fits_bytes < frame_bytes <= protocol.MAX_SLOT_BYTES:
            send(protocol.encode(MemoryRequest(self._stream_id, frame_bytes)))
            self.memory, self.awaits_answer, self._asked_bytes = None, True, frame_bytes

    def send_frame(self, parts: Sequence[bytes | memoryview], send: Send) -> None:
        """If `send` raises, it may be called again."""
        header, body = parts
        memory = self.memory
        slot = memory.slot_of(body) if memory else None
        if memory and slot is None and (claimed := memory.claim(protocol.frame_bytes(header))):
            move(claimed[: len(body)], body)  # the game has left the copy to this thread
            slot = memory.slot_of(claimed)
        if memory is None or slot is None:
            send(parts)
            return
        memory.set_handed_over(slot, True)
        try:
            send(protocol.encode_shared(header, memory.name, slot))
        except BaseException:
            memory.set_handed_over(slot, False)
            raise
        memory.touch_ahead(slot + 1, len(body))
