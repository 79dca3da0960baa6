"""A stream's numbering, clock and waiting messages, shared by the game's threads and the link."""

import os
import threading
import time
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from glitchwatch.sdk import metadata, protocol
from glitchwatch.sdk.copier import Copier
from glitchwatch.sdk.layout import Layout
from glitchwatch.sdk.memory import Memory
from glitchwatch.sdk.protocol import Context, FrameMessage, Goodbye, Heartbeat, Marker, SourceStatus
from glitchwatch.sdk.sharing import Sharing

# Enough to ride out a pause in the link's thread; more would only delay frames.
MAX_WAITING_FRAMES = 8
MAX_WAITING_BYTES = 32 * 1024 * 1024  # the frame that crosses this line is still taken
MAX_WAITING_NOTES = 256  # markers and heartbeats
MAX_REPORTS = 32  # different ones of each severity, in one period
REPORT_PERIOD_S = 1.0

Parts: TypeAlias = list[bytes | memoryview]


@dataclass(slots=True, eq=False)  # a frozen one is slow to make
class Entry:
    kind: type
    parts: Parts
    # Each message carries the context it was made under, so that no drop can lose a context.
    context: Parts | None
    is_report: bool = False  # never dropped to make room


class Outbox:
    def __init__(self) -> None:
        self.stream_id = os.urandom(16)
        self.dropped = 0
        self.sharing = Sharing(self.stream_id)  # the link replaces it with each connection
        self._lock = threading.RLock()  # never held over I/O; re-entrant for signal handlers
        self._entries: deque[Entry] = deque()
        self._copier = Copier()
        self._frames = self._frame_bytes = self._sequence = 0
        self._takes_frames = True
        self._clock_offset_ns = -time.perf_counter_ns()
        self._values: Mapping[str, Any] = {}
        self._context: Parts | None = None
        self._status = SourceStatus.LIVE, ""
        self._reported: dict[str, set[str]] = defaultdict(set)  # this period's titles, by severity
        self._period_ends_s = 0.0
        self._reports = 0  # waiting

    def _now(self) -> dict[str, Any]:
        """The header fields of a message made at this moment."""
        return {"sequence": self._sequence, "time_ns": self._now_ns()}

    def _now_ns(self) -> int:
        return min(time.perf_counter_ns() + self._clock_offset_ns, protocol.MAX_COUNT - 1)

    def wants_frame(self) -> bool:
        with self._lock:
            memory = self.sharing.memory
            if self._has_room() and not (memory and memory.is_full):
                return True
            return self._drop_frame()

    def put_frame(
        self, pixels: Any, layout: Layout, bottom_up: bool, time_ns: int | None, copy: bool
    ) -> bool:
        with self._lock:
            if time_ns is not None:
                protocol.check_position(self._sequence, time_ns)
                self._clock_offset_ns = time_ns - time.perf_counter_ns()
            if not self._has_room():
                return self._drop_frame()
            memory, size_bytes = self.sharing.memory, layout.stride * layout.height
            slot = memory.claim(size_bytes) if memory else None
            if memory and slot is None and _lacks_slot(memory, pixels, copy):
                return self._drop_frame()
            time_ns = self._now_ns() if time_ns is None else time_ns
            size = layout.width, layout.height, layout.stride, layout.pixel_format
            header = protocol.frame_header(self.stream_id, self._sequence, time_ns, size, bottom_up)
            data = self._copier.take(pixels, copy, slot)
            self._entries.append(Entry(FrameMessage, [header, data], self._context))
            self._frames += 1
            self._frame_bytes += len(data)
            self._sequence += 1
            return True

    def update_context(self, changes: Mapping[str, Any]) -> bool:
        """Whether the game's state has changed, which cannot wait for a frame to carry it."""
        with self._lock:
            merged = {**self._values, **metadata.plain(changes)}
            values = {key: value for key, value in merged.items() if value is not None}
            self._context = protocol.encode(Context(self.stream_id, values, **self._now()))
            before, self._values = self._values, values
            if values.get(protocol.GAME_STATE) == before.get(protocol.GAME_STATE):
                return False
            self._put(Heartbeat(self.stream_id, self.dropped, *self._status, **self._now()))
            return True

    def put_marker(self, name: str, data: Mapping[str, Any]) -> None:
        with self._lock:
            self._put(Marker(self.stream_id, name, data, **self._now()))

    def put_report(self, title: str, severity: str) -> bool:
        """False for a repeat, or one too many. A period lasts until its reports have gone."""
        with self._lock:
            if not self._reports and (now_s := time.monotonic()) >= self._period_ends_s:
                self._reported.clear()
                self._period_ends_s = now_s + REPORT_PERIOD_S
            titles = self._reported[severity]
            if title in titles or len(titles) >= MAX_REPORTS:
                return False
            titles.add(title)
            self._reports += 1
            marker = Marker(self.stream_id, title, {protocol.REPORT: severity}, **self._now())
            self._put(marker, is_report=True)
            return True

    def put_status(self, status: SourceStatus, detail: str) -> bool:
        """Whether it was news."""
        with self._lock:
            if (status, detail) == self._status:
                return False
            self._put(Heartbeat(self.stream_id, self.dropped, status, detail, **self._now()))
            self._status = status, detail
            return True

    def put_heartbeat(self) -> None:
        with self._lock:
            if not any(entry.kind is Heartbeat for entry in self._entries):
                self._put(Heartbeat(self.stream_id, self.dropped, *self._status, **self._now()))

    def put_goodbye(self) -> None:
        with self._lock:
            self._takes_frames = False
            self._put(Goodbye(self.stream_id, self.dropped, **self._now()))

    def first(self) -> Entry | None:
        with self._lock:
            return self._entries[0] if self._entries else None

    def remove(self, entry: Entry) -> None:
        with self._lock:
            if entry in self._entries:
                self._entries.remove(entry)
                self._reports -= entry.is_report
                if entry.kind is FrameMessage:
                    self._frames -= 1
                    self._frame_bytes -= len(entry.parts[1])

    def make_way_for_reports(self) -> None:
        """Drop the waiting frames, if a report waits too."""
        with self._lock:
            if self._reports:
                for frame in [entry for entry in self._entries if entry.kind is FrameMessage]:
                    self.remove(frame)
                    self.dropped += 1

    def resume(self) -> None:
        with self._lock:
            self._takes_frames = True

    def suspend(self) -> None:
        """Drop frames from now on, waiting ones included. Markers wait for the next daemon."""
        with self._lock:
            self._takes_frames = False
            self._copier.rest()
            self.dropped += self._frames
            self._frames = self._frame_bytes = 0
            self._entries = deque(entry for entry in self._entries if entry.kind is Marker)

    def _has_room(self) -> bool:
        return (
            self._takes_frames
            and self._frames < MAX_WAITING_FRAMES
            and self._frame_bytes < MAX_WAITING_BYTES
        )

    def _drop_frame(self) -> bool:
        self.dropped += 1
        self._sequence += 1
        return False

    def _put(self, message: Marker | Heartbeat | Goodbye, is_report: bool = False) -> None:
        self._entries.append(
            Entry(type(message), protocol.encode(message), self._context, is_report)
        )
        if len(self._entries) - self._frames > MAX_WAITING_NOTES:
            notes = (entry for entry in self._entries if entry.kind is not FrameMessage)
            self.remove(next(note for note in notes if not note.is_report))


def _lacks_slot(memory: Memory, pixels: Any, copy: bool) -> bool:
    """The agent's picture may itself have taken the last one."""
    with memoryview(pixels) as view:
        return memory.is_full and (copy or not view.c_contiguous or memory.slot_of(view) is None)
