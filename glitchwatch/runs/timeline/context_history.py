"""How each key of an engine's context has changed lately."""

import json
from collections import deque
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from glitchwatch.core.frame import NS_PER_S

MAX_KEYS = 40
MAX_LENGTH = 300  # characters of a name, or of a value as JSON

_MAX_CHANGES = 300  # of each key, so that the camera cannot push out the level
_BURST_NS = NS_PER_S // 2  # in which a key keeps three changes: the first two, and the latest


def as_short_json(value: Any) -> str:
    """A long value is left out whole, since half of a credential would not be recognised."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= MAX_LENGTH else f'"({len(text):,} characters)"'


class ContextHistory:
    """The receiver's thread adds. Any may read."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._changes: dict[str, deque[tuple[int, str]]] = {}

    def add(self, time_ns: int, context: Mapping[str, Any]) -> None:
        values = {k: v for k, v in islice(context.items(), MAX_KEYS) if len(k) <= MAX_LENGTH}
        before, self._values = self._values, values
        for key in before | values:
            if (value := values.get(key)) != before.get(key):
                self._change(key, time_ns, as_short_json(value))
        for key in [key for key in self._changes if key not in values][:-MAX_KEYS]:
            del self._changes[key]

    def between(self, from_ns: int, to_ns: int) -> Iterator[tuple[int, str, Any]]:
        """Each key's value at the start, and its changes. A key that was removed has None."""
        for key, kept in self._changes.copy().items():
            changes = kept.copy()
            earlier = [text for time_ns, text in changes if time_ns <= from_ns]
            if earlier and earlier[-1] != "null":
                yield from_ns, key, json.loads(earlier[-1])
            yield from ((t, key, json.loads(text)) for t, text in changes if from_ns < t <= to_ns)

    def _change(self, key: str, time_ns: int, text: str) -> None:
        changes = self._changes.setdefault(key, deque(maxlen=_MAX_CHANGES))
        time_ns = max(time_ns, changes[-1][0]) if changes else time_ns
        is_burst = len(changes) > 2 and time_ns - changes[-3][0] < _BURST_NS
        if is_burst:
            changes[-1] = time_ns, text
        else:
            changes.append((time_ns, text))
