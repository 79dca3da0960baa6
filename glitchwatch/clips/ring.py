"""The recent past of one stream, as encoded packets in whole keyframe groups."""

from collections import deque
from dataclasses import dataclass, field

from glitchwatch.clips.encoder import Packet

MAX_MS = 30_000  # the longest clip, with time to spare for late detection
MAX_BYTES = 48 << 20

# A still screen uses up no more than this, so what led up to a freeze outlasts the freeze.
_MAX_FRAME_MS = 1000


@dataclass(slots=True)
class _Group:
    packets: list[Packet] = field(default_factory=list)
    length_ms: int = 0


class Ring:
    def __init__(self, max_ms: int = MAX_MS, max_bytes: int = MAX_BYTES) -> None:
        self.size_bytes = 0
        self.length_ms = 0
        self._max_ms, self._max_bytes = max_ms, max_bytes
        self._groups: deque[_Group] = deque()

    def add(self, packet: Packet) -> None:
        if self._groups:
            last = self._groups[-1]
            shown_ms = min(packet.time_ms - last.packets[-1].time_ms, _MAX_FRAME_MS)
            last.length_ms += shown_ms
            self.length_ms += shown_ms
        if packet.keyframe:
            self._groups.append(_Group())
        self._groups[-1].packets.append(packet)
        self.size_bytes += len(packet.data)
        while len(self._groups) > 1 and (
            self.size_bytes > self._max_bytes or self.length_ms > self._max_ms
        ):
            oldest = self._groups.popleft()
            self.size_bytes -= sum(len(old.data) for old in oldest.packets)
            self.length_ms -= oldest.length_ms

    def between(self, start_ms: int, end_ms: int) -> list[Packet]:
        """What is needed to show this stretch, from the keyframe at or before its start."""
        packets: list[Packet] = []
        for group in self._groups:
            if group.packets[0].time_ms <= start_ms:
                packets.clear()
            packets += [packet for packet in group.packets if packet.time_ms <= end_ms]
        return packets
