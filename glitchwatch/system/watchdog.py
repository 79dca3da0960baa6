"""Makes calls that may never return, such as into a GPU's driver, on a thread of their own."""

import math
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any, TypeVar

_SLICE_S = 0.5  # counted, so that time for which the whole machine slept is not held against a call

_T = TypeVar("_T")
_Calls = SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]


class Hung(Exception):
    """This call has not returned in time, or an earlier one still has not."""

    def __str__(self) -> str:
        return "it does not answer"


class Watchdog:
    """No two calls ever overlap. Its thread ends when it is closed or dropped."""

    def __init__(self, name: str) -> None:
        self._calls: _Calls = SimpleQueue()
        self._overdue: Future[Any] | None = None
        self.close = weakref.finalize(self, self._calls.put, None)
        # Not an executor's thread, for which Python would wait when it exits.
        threading.Thread(target=_keep_calling, args=[self._calls], name=name, daemon=True).start()

    def call(self, function: Callable[[], _T], timeout_s: float) -> _T:
        if (overdue := self._overdue) and not overdue.done():
            raise Hung
        outcome: Future[_T] = Future()
        self._overdue = None
        self._calls.put((function, outcome))
        slices = math.ceil(timeout_s / _SLICE_S)
        if any(wait([outcome], min(timeout_s, _SLICE_S)).done for _ in range(slices)):
            return outcome.result()
        self._overdue = outcome
        raise Hung


def _keep_calling(calls: _Calls) -> None:
    while call := calls.get():
        _settle(*call)
        del call  # it holds raw frames, and the next may be hours away


def _settle(function: Callable[[], _T], outcome: Future[_T]) -> None:
    try:
        outcome.set_result(function())
    except Exception as error:  # noqa: BLE001 - raised again in the caller's thread
        outcome.set_exception(error)
