"""Divides a machine's cores among its worker processes.

A scan runs its decoder and its model on threads of their own, and FFmpeg starts one more for each
core that it may use. Unconfined, every worker would behave as if it had the machine to itself.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil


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
