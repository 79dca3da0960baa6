"""Where worker processes can be had."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from glitchwatch.scanning.archive.child import WORKER_MODULE, Child
from glitchwatch.system.cores import Share


class Line(Protocol):
    """To one worker process."""

    def exchange(self, request: bytes) -> bytes:
        """Raises WorkerLost, or GlitchwatchError if no process in that place can do the job."""
        ...

    def close(self) -> object: ...


class Pool(Protocol):
    @property
    def remote(self) -> bool:
        """Whether its workers may see another disk than the client does."""
        ...

    def places(self) -> Mapping[str, int]:
        """How many processes each place has room for now. Raises if there is no more hope."""
        ...

    def start(self, place: str) -> Line: ...

    def cores(self, place: str, index: int) -> Share:
        """For the process that is this place's `index`th."""
        ...


@dataclass(frozen=True, slots=True)
class LocalPool:
    jobs: int
    remote = False

    def places(self) -> Mapping[str, int]:
        return {"this machine": self.jobs}

    def start(self, place: str) -> Line:
        return Child(WORKER_MODULE)

    def cores(self, place: str, index: int) -> Share:
        return Share(index, self.jobs)
