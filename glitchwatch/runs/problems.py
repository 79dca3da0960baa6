"""Tells of each problem once, however often it happens."""

import threading
from collections import Counter
from collections.abc import Set

from glitchwatch.runs.events import Notice, Tell

_MAX_PER_TOPIC = 10  # the final account still counts every case


class Problems:
    """For any thread."""

    def __init__(self, tell: Tell) -> None:
        self._tell = tell
        self._told: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._lock = threading.Lock()

    def report(self, topic: str, text: str) -> None:
        with self._lock:
            if text in self._told or self._counts[topic] >= _MAX_PER_TOPIC:
                return
            self._told.add(text)
            self._counts[topic] += 1
        self._tell(Notice(text, problem=True))

    def forget(self, texts: Set[str]) -> bool:
        """They are over, and may be told again. Returns whether any had been told."""
        with self._lock:
            told = self._told & texts
            self._told -= told
        return bool(told)
