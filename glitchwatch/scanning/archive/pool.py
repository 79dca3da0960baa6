"""Keeps worker processes busy with files, and tries a file again if its worker dies."""

import queue
import threading
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.runs.events import Notice, Tell
from glitchwatch.scanning.archive.backend import Backend, Connection
from glitchwatch.scanning.archive.messages import (
    Continue,
    Ready,
    Refusal,
    Report,
    Setup,
    Task,
    Unreadable,
)
from glitchwatch.scanning.archive.packing import pack, unpack
from glitchwatch.scanning.archive.worker_process import WorkerLost

_MAX_ATTEMPTS = 3


@dataclass(frozen=True, slots=True)
class Restarted:
    """What was reported of the file so far will be reported again."""


@dataclass(frozen=True, slots=True)
class Failed:
    cause: str  # with the remedy


Update = tuple[Task, Report | Restarted | Failed]


@dataclass(slots=True, eq=False)
class _Job:
    task: Task
    position: int
    deaths: int = 0
    unreadable_at: set[str] = field(default_factory=set)


@dataclass(slots=True, eq=False)
class _Worker:
    node: str
    index: int  # within its node
    connection: Connection
    ready: bool = False
    busy: bool = False
    job: _Job | None = None


class WorkerPool:
    """For one thread. Each worker has at most one reply in memory, however slowly it is read."""

    def __init__(self, backend: Backend, setup: Setup, tell: Tell) -> None:
        self._backend, self._setup, self._tell = backend, setup, tell
        self._workers: list[_Worker] = []
        self._jobs: list[_Job] = []  # those that no worker has
        self._added = 0
        self._nodes: Mapping[str, int] = {}
        self._rejected: set[str] = set()
        self._failed_starts: Counter[str] = Counter()
        self._replies: queue.SimpleQueue[tuple[_Worker, object]] = queue.SimpleQueue()
        self._updates: list[Update] = []

    @property
    def has_room(self) -> bool:
        return len(self._jobs) < max(1, sum(self._nodes.values()))

    def add(self, task: Task) -> None:
        self._added += 1
        self._jobs.append(_Job(task, self._added))

    def poll(self, wait_s: float, only: Task | None = None) -> list[Update]:
        """While a worker has the task `only`, the others are left idle."""
        self._refresh_nodes()
        self._start_workers()
        self._send_requests(only)
        with suppress(queue.Empty):
            self._on_reply(*self._replies.get(timeout=wait_s))
        updates, self._updates = self._updates, []
        return updates

    def close(self) -> None:
        for worker in list(self._workers):
            self._stop(worker)

    def _refresh_nodes(self) -> None:
        nodes = self._backend.nodes()
        self._nodes = {node: nodes[node] for node in nodes if node not in self._rejected}
        if nodes and not self._nodes:
            raise GlitchwatchError("No worker of the cluster can take part in this scan.")
        for worker in list(self._workers):
            if worker.node not in self._nodes and worker in self._workers:
                self._on_lost(worker, "it left the cluster")
        for job in list(self._jobs):
            if self._nodes and job.unreadable_at.issuperset(self._nodes):
                self._jobs.remove(job)
                cause = "no worker can read it at that path. Give every worker the same file there"
                self._updates.append((job.task, Failed(cause)))

    def _start_workers(self) -> None:
        if len(self._workers) >= sum(self._nodes.values()):
            return
        spare = [worker for worker in self._workers if not worker.job]
        taken = Counter(worker.node for worker in self._workers)
        for job in self._jobs:
            if worker := next((one for one in spare if one.node not in job.unreadable_at), None):
                spare.remove(worker)
                continue
            free = (
                p for p, n in self._nodes.items() if taken[p] < n and p not in job.unreadable_at
            )
            if node := min(free, key=taken.__getitem__, default=None):
                taken[node] += 1
                self._start_worker(node)

    def _start_worker(self, node: str) -> None:
        taken = {worker.index for worker in self._workers if worker.node == node}
        index = min(set(range(len(taken) + 1)) - taken)
        self._workers.append(worker := _Worker(node, index, self._backend.start(node)))
        self._send(worker, pack(replace(self._setup, cores=self._backend.cores(node, index))))

    def _send_requests(self, only: Task | None) -> None:
        preferred = [worker for worker in self._workers if worker.job and worker.job.task is only]
        for worker in preferred or self._workers:
            if worker.busy:
                continue
            if worker.job:
                self._send(worker, pack(Continue()))
            elif job := next((j for j in self._jobs if worker.node not in j.unreadable_at), None):
                self._jobs.remove(job)
                worker.job = job
                self._send(worker, pack(job.task))

    def _send(self, worker: _Worker, request: bytes) -> None:
        worker.busy = True

        def exchange() -> None:
            self._replies.put((worker, _reply_or_error(worker.connection, request)))

        threading.Thread(target=exchange, name="exchange", daemon=True).start()

    def _on_reply(self, worker: _Worker, reply: object) -> None:
        if worker not in self._workers:
            return
        worker.busy = False
        match reply:
            case Ready():
                worker.ready, self._failed_starts[worker.node] = True, 0
            case Refusal(text):
                self._reject(worker, text)
            case Unreadable() if worker.job:
                worker.job.unreadable_at.add(worker.node)
                self._requeue(worker)
            case Report() if worker.job:
                self._updates.append((worker.job.task, reply))
                if reply.result:
                    worker.job = None
            case _:
                self._on_lost(worker, str(reply))

    def _reject(self, worker: _Worker, text: str) -> None:
        self._stop(worker)
        if not self._backend.remote:
            raise GlitchwatchError(text)
        if worker.node not in self._rejected:
            self._rejected.add(worker.node)
            self._tell(Notice(f"The worker {worker.node} is not used. {text}", problem=True))

    def _on_lost(self, worker: _Worker, reason: str) -> None:
        self._stop(worker)
        # Idle ones may have died with it, and that must not count against the next file.
        for idle in [other for other in self._workers if other.ready and not other.job]:
            self._stop(idle)
        if job := worker.job:
            job.deaths += 1
            if job.deaths < _MAX_ATTEMPTS:
                self._tell(Notice(f"A worker died on {job.task.path}: {reason}. Trying again."))
                self._updates.append((job.task, Restarted()))
                self._requeue(worker)
            else:
                cause = f"{_MAX_ATTEMPTS} workers died on it, and of the last, {reason}"
                self._updates.append((job.task, Failed(f"{cause}. Convert it to MP4 or PNG")))
        elif worker.node in self._nodes:
            self._failed_starts[worker.node] += 1
            if self._failed_starts[worker.node] >= _MAX_ATTEMPTS * self._nodes[worker.node]:
                self._reject(
                    worker, f"A worker process cannot start: {reason}. Run `glitchwatch doctor`."
                )

    def _requeue(self, worker: _Worker) -> None:
        assert worker.job
        self._jobs = sorted([*self._jobs, worker.job], key=lambda job: job.position)
        worker.job = None

    def _stop(self, worker: _Worker) -> None:
        if worker in self._workers:
            self._workers.remove(worker)
            worker.connection.close()


def _reply_or_error(connection: Connection, request: bytes) -> object:
    try:
        return unpack(connection.exchange(request))
    except GlitchwatchError as error:
        return Refusal(str(error))
    except WorkerLost as error:
        return error
    except Exception as error:  # noqa: BLE001 - the thread's boundary
        return WorkerLost(f"its reply made no sense ({explain(error)})")
