"""Divides a machine's cores among its worker processes, and says how busy they are.

A scan runs its decoder and its model on threads of their own, and FFmpeg starts one more for each
core that it may use. Unconfined, every worker would behave as if it had the machine to itself.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil

_UNUSED = "idle", "iowait", "steal"  # what a host takes from a virtual machine, no game would get


@dataclass(frozen=True, slots=True)
class Share:
    index: int = 0
    count: int = 1

    def of(self, cores: Sequence[int]) -> list[int]:
        """The shares cover all cores, so that two scans on one machine leave none of it idle."""
        start, end = (len(cores) * index // self.count for index in (self.index, self.index + 1))
        return list(cores[start : max(end, start + 1)])

    def confine(self) -> None:
        """This thread and those that it starts. macOS has no way to."""
        with suppress(AttributeError, psutil.Error, OSError, ValueError):
            process = psutil.Process()
            process.cpu_affinity(self.of(process.cpu_affinity() or []))


@dataclass(frozen=True, slots=True)
class Usage:
    """CPU-seconds since some moment, on the cores that this process may use."""

    own_s: float
    idle_s: float

    @classmethod
    def now(cls) -> "Usage":
        cores = psutil.cpu_times(percpu=True)
        with suppress(AttributeError, IndexError, psutil.Error):
            cores = [cores[index] for index in psutil.Process().cpu_affinity() or []] or cores
        idle_s = sum(getattr(core, name, 0) for core in cores for name in _UNUSED)
        return cls(time.process_time(), idle_s)
