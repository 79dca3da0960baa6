"""Counts a run's incidents, and announces those that no dismissed issue silences."""

import threading
from collections import Counter

from glitchwatch.runs.events import Silenced, Tell
from glitchwatch.store.folders import Pending


class Tally:
    """For any thread."""

    def __init__(self, tell: Tell) -> None:
        self.found = self.saved = self.saved_bytes = 0
        self.silenced: Counter[str] = Counter()  # by dismissed issue; `found` leaves them out
        self.silenced_by: dict[str, str] = {}  # the dismissed issue, by saved incident
        self.seen_before: dict[str, str] = {}  # the id that an earlier scan gave each
        self._tell = tell
        self._held: dict[str, Pending] = {}  # those that seem dismissed, and have not been told
        self._lock = threading.Lock()

    def count(self, silenced_by: str | None = None) -> None:
        with self._lock:
            if silenced_by:
                self.silenced[silenced_by] += 1
            else:
                self.found += 1

    def announce(self, pending: Pending) -> None:
        self.count()
        self._tell(pending)

    def hold(self, pending: Pending) -> None:
        """It seems dismissed. Saving it settles that."""
        with self._lock:
            self._held[pending.id] = pending

    def release(self, id_: str) -> None:
        """What began like a dismissed issue has turned out to be something else."""
        with self._lock:
            pending = self._held.pop(id_, None)
        if pending:
            self.announce(pending)

    def release_all(self) -> None:
        for id_ in list(self._held):
            self.release(id_)

    def silence(self, event: Silenced) -> None:
        with self._lock:
            if not self._held.pop(event.id, None):
                self.found -= 1
            self.silenced[event.issue] += 1
            self.silenced_by[event.id] = event.issue
        self._tell(event)

    def stop_silencing(self, id_: str) -> None:
        with self._lock:
            self.silenced -= Counter([self.silenced_by.pop(id_)])
            self.found += 1
