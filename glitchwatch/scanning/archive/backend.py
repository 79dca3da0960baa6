"""Where worker processes run: on this machine, or on a cluster."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from glitchwatch.scanning.archive.worker_process import WORKER_MODULE, WorkerProcess
from glitchwatch.system.cores import Share


class Connection(Protocol):
    """To one worker process."""

    def exchange(self, request: bytes) -> bytes:
        """Raises WorkerLost, or GlitchwatchError if no process on that node can do the job."""
        ...

    def close(self) -> object: ...


class Backend(Protocol):
    @property
    def remote(self) -> bool:
        """Whether its workers may see another disk than the client does."""
        ...

    def nodes(self) -> Mapping[str, int]:
        """How many processes each node has room for now. Raises if the backend has failed."""
        ...

    def start(self, node: str) -> Connection: ...

    def cores(self, node: str, index: int) -> Share:
        """For the process that is this node's `index`th."""
        ...


@dataclass(frozen=True, slots=True)
class LocalBackend:
    jobs: int
    remote = False

    def nodes(self) -> Mapping[str, int]:
        return {"this machine": self.jobs}

    def start(self, node: str) -> Connection:
        return WorkerProcess(WORKER_MODULE)

    def cores(self, node: str, index: int) -> Share:
        return Share(index, self.jobs)
