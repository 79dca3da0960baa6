"""Turns Ctrl-C and similar signals into a request to stop, which a command obeys when it can."""

import signal
from typing import Any, Self

_NAMES = ("SIGINT", "SIGTERM", "SIGBREAK", "SIGHUP")


class StopRequests:
    """While entered, it counts the signals instead of letting them end the process."""

    def __init__(self) -> None:
        self.count = 0
        self.cause: str | None = None  # of the first request, such as SIGTERM
        self._before: dict[int, Any] = {}

    def __enter__(self) -> Self:
        for name in _NAMES:
            number = getattr(signal, name, None)
            under_nohup = name == "SIGHUP" and number and signal.getsignal(number) == signal.SIG_IGN
            if number and not under_nohup:
                self._before[number] = signal.signal(number, self.add)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def add(self, number: int | None = None, *_: object) -> None:
        self.cause = self.cause or (signal.Signals(number).name if number else "a key press")
        self.count += 1
