"""The recent lines of the game's logs, each with the time at which it was read."""

import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from glitchwatch.core.frame import NS_PER_S

MAX_BYTES = 8 << 20

_FIRST_LINES = _LAST_LINES = 100  # of each second, so that a flood cannot push out the past
_LINE_OVERHEAD_BYTES = 120
_SECOND_OVERHEAD_BYTES = 1000


class Line(NamedTuple):
    clock_ns: int  # by this machine's monotonic clock
    source: str
    text: str


@dataclass(slots=True)
class _Second:
    start_ns: int
    count: int = 0
    first: list[Line] = field(default_factory=list)
    last: deque[Line] = field(default_factory=lambda: deque(maxlen=_LAST_LINES))

    def __iter__(self) -> Iterator[Line]:
        return chain(self.first, self.last)

    def size_bytes(self) -> int:
        lines = sum(sys.getsizeof(line.text) + _LINE_OVERHEAD_BYTES for line in self)
        return lines + _SECOND_OVERHEAD_BYTES


class LogHistory:
    """For any thread. Its lines still have their credentials."""

    def __init__(self) -> None:
        self._seconds: deque[_Second] = deque()
        self._size_bytes = 0  # of all but the newest second
        self._lock = threading.Lock()

    def add(self, texts: Sequence[str], source: str = "") -> None:
        with self._lock:
            now_ns = time.monotonic_ns()
            second = self._second_at(now_ns)
            second.count += len(texts)
            room = _FIRST_LINES - len(second.first)
            second.first += (Line(now_ns, source, text) for text in texts[:room])
            if rest := texts[room:]:  # a flood mostly repeats itself, and what is new matters
                seen = {line.text for line in second}
                fresh = [text for text in dict.fromkeys(rest) if text not in seen]
                second.last += (Line(now_ns, source, text) for text in fresh[-_LAST_LINES:])

    def between(self, from_ns: float, to_ns: float, lead_up: int) -> tuple[list[Line], int]:
        """With the `lead_up` lines before them. Also gives about how many of them were lost."""
        earlier: deque[Line] = deque(maxlen=lead_up)
        lines, lost = [], 0
        with self._lock:
            for second in self._seconds:
                if second.start_ns > to_ns:
                    break
                if second.start_ns + NS_PER_S > from_ns:
                    lost += second.count - len(second.first) - len(second.last)
                earlier += (line for line in second if line.clock_ns < from_ns)
                lines += [line for line in second if from_ns <= line.clock_ns <= to_ns]
        return [*earlier, *lines], lost

    def _second_at(self, now_ns: int) -> _Second:
        if not self._seconds or now_ns - self._seconds[-1].start_ns >= NS_PER_S:
            self._size_bytes += self._seconds[-1].size_bytes() if self._seconds else 0
            while self._size_bytes > MAX_BYTES:
                self._size_bytes -= self._seconds.popleft().size_bytes()
            self._seconds.append(_Second(now_ns))
        return self._seconds[-1]
