"""Opens a model on a GPU, in half precision if that is as near to the CPU as full precision is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.device import Device
from glitchwatch.detectors.runtime import Arrays, GpuSession, Run
from glitchwatch.detectors.still.rewrites import halved

# In logits. docs/gpu.md has what was measured.
_AS_GOOD = 0.1  # how much further from the CPU half precision may be than full
_WRONG = 1.5


@dataclass(frozen=True)
class Probe:
    inputs: Arrays  # in the shapes of later ones, since a GPU plans its kernels for each shape
    outputs: Sequence[str]
    on_cpu: Callable[[], Arrays]
    logits: Callable[[Arrays], NDArray[Any]]

    def gap(self, arrays: Arrays) -> float:
        return float(np.abs(self.logits(arrays) - self._expected).max())

    def check(self, limit: float, run: Run) -> None:
        if (gap := self.gap(run(self.outputs, self.inputs))) > limit:
            raise RuntimeError(f"a test picture scored {gap:.1f} logits from the CPU's")

    @cached_property
    def _expected(self) -> NDArray[Any]:
        return self.logits(self.on_cpu())


def open_gpu_session(model: bytes, probe: Probe, device: Device) -> GpuSession:
    """Full precision comes first, so that a machine with no card does no more than fail once."""
    full = GpuSession(lambda: model, device, partial(probe.check, _WRONG))
    answer = full.run(probe.outputs, probe.inputs)
    if answer is None or (smaller := halved(model)) is None:
        return full
    check = partial(probe.check, probe.gap(answer) + _AS_GOOD)
    half = GpuSession(lambda: smaller, device, check, is_half=True)
    chosen, other = (half, full) if half.is_open else (full, half)
    other.close()
    return chosen
