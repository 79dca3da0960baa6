"""Worker processes on a Dask cluster: one for each thread of each of its workers.

A process works only while a task waits for its reply, so Dask knows how busy its cores are. It is
itself a task's result, so it ends when Dask forgets that, as it does once the client has gone.
Tasks name only the standard library's functions, so that the scheduler needs no glitchwatch.
"""

import logging
import operator
import pkgutil
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from glitchwatch import __version__
from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.scanning.archive.worker_process import WORKER_MODULE, WorkerLost, WorkerProcess
from glitchwatch.system.cores import Share

_CONNECT_S = 5
_CLOSE_S = 3
_FIRST_WORKER_S = 3
_NEXT_WORKER_S = 120  # time for a nanny, or a cloud, to replace the last one
_SCHEDULER_TIMEOUT_S = 120
_POLL_S = 0.5
_ADDRESS = "Give --cluster the address that `dask scheduler` prints, such as tcp://HOST:8786."
_RESUME = "The same command resumes the scan."


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    client = _client(address)
    cluster = Cluster(client, address)
    try:
        cluster.await_workers()
        yield cluster
    finally:
        cluster.closed.set()
        with suppress(OSError):  # the scheduler has gone
            client.close(timeout=_CLOSE_S)


def _client(address: str) -> Any:
    if not address.strip():  # an unset variable in a script, for which Dask would pick one itself
        raise GlitchwatchError(f"--cluster is empty. {_ADDRESS}")
    try:
        import distributed
    except ImportError as error:
        raise GlitchwatchError(
            "--cluster needs Dask. Install glitchwatch with its `cluster` extra, or use "
            "--jobs, which needs nothing more."
        ) from error
    # We report each failure once ourselves, and check the versions that matter.
    for name in ("distributed", "distributed.client"):  # it gives the second its own level
        logging.getLogger(name).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module=r"distributed\b")
    client_type: Any = distributed.Client
    try:
        return client_type(address, timeout=_CONNECT_S, set_as_default=False, name="glitchwatch")
    except Exception as error:
        raise GlitchwatchError(
            f"No Dask scheduler answers at {address} ({explain(error)}). {_ADDRESS}"
        ) from error


class Cluster:
    remote = True

    def __init__(self, client: Any, address: str) -> None:
        self.client = client
        self.closed = threading.Event()
        self._workers: Mapping[str, int] = {}
        self._address = address
        self._last_reply_s = self._last_worker_s = time.monotonic()
        self._failed = False

    def await_workers(self) -> None:
        deadline_s = time.monotonic() + _FIRST_WORKER_S
        self._count_workers()
        while not self.nodes():
            if time.monotonic() > deadline_s:
                raise GlitchwatchError(
                    f"The scheduler at {self._address} has no workers. Start some with "
                    f"`dask worker {self._address}`."
                )
            time.sleep(_POLL_S)
            self._count_workers()
        # In a thread, so that a scheduler that hangs does not hold up Ctrl-C.
        threading.Thread(target=self._poll_workers, name="workers", daemon=True).start()

    def nodes(self) -> Mapping[str, int]:
        is_silent = time.monotonic() - self._last_reply_s > _SCHEDULER_TIMEOUT_S
        if self._failed or is_silent or self.client.status != "running":
            raise GlitchwatchError(f"The scheduler at {self._address} has gone. {_RESUME}")
        if self._last_reply_s - self._last_worker_s > _NEXT_WORKER_S:
            raise GlitchwatchError(
                f"The scheduler at {self._address} has no workers left. {_RESUME}"
            )
        return self._workers

    def start(self, node: str) -> "_DaskConnection":
        return _DaskConnection(self, node)

    def cores(self, node: str, index: int) -> Share:
        host = node.rpartition(":")[0]
        here = {name: n for name, n in self._workers.items() if name.rpartition(":")[0] == host}
        index += sum(threads for name, threads in here.items() if name < node)
        return Share(index, max(index + 1, sum(here.values())))

    def _poll_workers(self) -> None:
        while not self.closed.wait(_POLL_S) and not self._failed:
            self._count_workers()

    def _count_workers(self) -> None:
        try:
            self._workers = self.client.nthreads()
        except Exception:  # noqa: BLE001 - Dask's errors share no base class
            self._failed = True
        self._last_reply_s = time.monotonic()
        if self._workers:
            self._last_worker_s = self._last_reply_s


class _DaskConnection:
    def __init__(self, cluster: Cluster, worker: str) -> None:
        self._cluster, self._worker = cluster, worker
        self._process: Any = None
        self._awaited: Any = None
        self._closed = False

    def exchange(self, request: bytes) -> bytes:
        try:
            process = self._process = self._process or self._start_process()
            return bytes(self._result(operator.methodcaller("exchange", request), process))
        except (WorkerLost, GlitchwatchError):
            raise
        except Exception as error:
            raise WorkerLost(f"Dask lost it ({explain(error)})") from error

    def close(self) -> None:
        """Also ends the wait for a worker that has gone, which Dask would keep up for ever."""
        self._closed = True
        for future in filter(None, (self._awaited, self._process)):
            future.release()

    def _start_process(self) -> Any:
        remedy = f"Install glitchwatch {__version__} there, and start that worker again."
        try:
            version = self._result(pkgutil.resolve_name, "glitchwatch:__version__")
        except (ImportError, AttributeError) as error:
            raise GlitchwatchError(f"It has no glitchwatch. {remedy}") from error
        if version != __version__:
            raise GlitchwatchError(f"It has glitchwatch {version}. {remedy}")
        process_type = self._submit(
            pkgutil.resolve_name, f"{WorkerProcess.__module__}:{WorkerProcess.__name__}"
        )
        return self._submit(operator.call, process_type, WORKER_MODULE)

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        key = f"glitchwatch-{uuid.uuid4().hex}"
        return self._cluster.client.submit(function, *arguments, key=key, workers=[self._worker])

    def _result(self, function: Callable[..., Any], *arguments: Any) -> Any:
        future = self._awaited = self._submit(function, *arguments)
        try:
            if self._closed:
                raise WorkerLost("it is no longer needed")
            return future.result()
        finally:
            future.release()
