"""Holds something that lives on a graphics card, and opens it again after the driver resets."""

import math
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

_PAUSE_SHARE = 0.2  # of the outage so far: a short one ends soon, and a long one costs little
_RECOVERED_S = 10.0  # what is lost again sooner than this is still in the same outage

_T = TypeVar("_T")


class Recovering(Generic[_T]):
    """Opens in the background, since a driver that is restarting may be slow, or hang."""

    def __init__(
        self,
        open_one: Callable[[], _T],
        pauses_s: tuple[float, float],
        close_one: Callable[[_T], object] = lambda _: None,
    ) -> None:
        """The first try is made here. `pauses_s` are the shortest and longest between the rest."""
        self.current: _T | None = None
        self.cause = ""  # of the latest failure. Not the exception, whose frames hold the device
        self._open_one, self._close_one, self._pauses_s = open_one, close_one, pauses_s
        self._lock = threading.Lock()
        self._is_closed = False
        self._due_s = math.inf  # of the next try
        self._opened_s = self._lost_s = time.monotonic()
        self._try()

    def get(self) -> _T | None:
        """Never waits. None while it is lost, and then a try is started if one is due."""
        with self._lock:
            if time.monotonic() >= self._due_s:
                self._due_s = math.inf
                threading.Thread(target=self._try, name="reopen", daemon=True).start()
            return self.current

    def lose(self, error: Exception) -> None:
        with self._lock:
            if self.current is not None:
                self._drop()
                if time.monotonic() - self._opened_s > _RECOVERED_S:
                    self._lost_s = time.monotonic()
                self._schedule_retry(error)

    def close(self) -> None:
        with self._lock:
            self._is_closed, self._due_s = True, math.inf
            self._drop()

    def _try(self) -> None:
        try:
            opened = self._open_one()
        except Exception as error:  # noqa: BLE001 - whatever a driver makes of it
            with self._lock:
                self._schedule_retry(error)
        else:
            with self._lock:
                self.current, self._opened_s = opened, time.monotonic()
                if self._is_closed:
                    self._drop()

    def _drop(self) -> None:
        opened, self.current = self.current, None
        if opened is not None:
            self._close_one(opened)

    def _schedule_retry(self, error: Exception) -> None:
        (shortest_s, longest_s), now_s = self._pauses_s, time.monotonic()
        self.cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
        if not self._is_closed:
            pause_s = (now_s - self._lost_s) * _PAUSE_SHARE
            self._due_s = now_s + min(max(pause_s, shortest_s), longest_s)
