"""Makes calls that may never return, such as into a GPU's driver, on a thread of their own."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any, TypeVar

HUNG_S = 20.0  # within the ring, so that what was seen meanwhile still gets its clip

_SLICE_S = 0.5  # counted, so that time for which the whole machine slept is not held against a call

_T = TypeVar("_T")


class Hung(Exception):
    """This call has not returned in time, or an earlier one still has not."""


class Watchdog:
    """For one caller, who starts its thread. No two calls ever overlap."""

    def __init__(self, name: str) -> None:
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._overdue: Future[Any] | None = None
        # Not an executor's thread, for which Python would wait when it exits.
        self.thread = threading.Thread(target=self._keep_calling, name=name, daemon=True)

    def call(self, function: Callable[[], _T]) -> _T:
        if self._overdue and not self._overdue.done():
            raise Hung
        outcome: Future[_T] = Future()
        self._overdue = None
        self._calls.put((function, outcome))
        slices = math.ceil(HUNG_S / _SLICE_S)
        if any(wait([outcome], min(HUNG_S, _SLICE_S)).done for _ in range(slices)):
            return outcome.result()
        self._overdue = outcome
        raise Hung

    def close(self) -> None:
        self._calls.put(None)

    def _keep_calling(self) -> None:
        while call := self._calls.get():
            _settle(*call)
            del call  # it holds raw frames, and the next may be hours away


def _settle(function: Callable[[], _T], outcome: Future[_T]) -> None:
    try:
        outcome.set_result(function())
    except Exception as error:  # noqa: BLE001 - raised again in the caller's thread
        outcome.set_exception(error)
