"""What the tester has pressed lately, and for how long."""

import threading
import time
from collections import deque
from dataclasses import dataclass, replace

_MAX_PRESSES = 5000
_PAUSE_NS = 200_000_000  # which parts two movements


@dataclass(slots=True)
class Press:
    device: str
    name: str
    from_ns: int  # by this machine's monotonic clock
    to_ns: int | None  # None while it is held


class InputHistory:
    """For any thread."""

    def __init__(self) -> None:
        self._presses: deque[Press] = deque(maxlen=_MAX_PRESSES)
        self._latest: dict[tuple[str, str], Press] = {}
        self._lock = threading.Lock()

    def add(self, device: str, name: str, is_down: bool | None) -> None:
        """`is_down` is None for a movement. A held key's repeats change nothing."""
        with self._lock:
            now_ns, last = time.monotonic_ns(), self._latest.get((device, name))
            if last and last.to_ns is None:
                last.to_ns = None if is_down else now_ns
            elif last and last.to_ns and is_down is None and now_ns - last.to_ns < _PAUSE_NS:
                last.to_ns = now_ns
            elif is_down is not False:
                press = Press(device, name, now_ns, None if is_down else now_ns)
                self._latest[device, name] = press
                self._presses.append(press)

    def release_all(self) -> None:
        with self._lock:
            for press in self._latest.values():
                press.to_ns = press.to_ns or time.monotonic_ns()
            self._latest.clear()

    def between(self, from_ns: int, to_ns: int) -> list[Press]:
        """Each is cut to that stretch."""
        with self._lock:
            return [
                replace(p, from_ns=max(p.from_ns, from_ns), to_ns=min(p.to_ns or to_ns, to_ns))
                for p in self._presses
                if p.from_ns <= to_ns and (p.to_ns or to_ns) >= from_ns
            ]
