"""Runs a model file's specialists and combiner over batches of pictures."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.finding import WHOLE_PICTURE, Finding
from glitchwatch.core.frame import Pixels
from glitchwatch.detectors import runtime
from glitchwatch.detectors.front_ends import FRONT_ENDS, front_end
from glitchwatch.detectors.locate import box_around
from glitchwatch.detectors.model_file import find_model, parse_info
from glitchwatch.detectors.runtime import Device

BATCH = 4
_WARM_UP_PICTURE = np.zeros((360, 640, 3), np.uint8)

Arrays = dict[str, NDArray[Any]]


class Ensemble:
    """A `Detector`. One thread at a time may call it, as DirectML requires."""

    def __init__(
        self, model: str | Path = "default", device: Device = Device.AUTO, threads: int = 1
    ) -> None:
        path = find_model(model)
        try:
            data = path.read_bytes()
            self._session = runtime.open_cpu_session(data, threads)
        except Exception as error:
            raise GlitchwatchError(
                f"{path} cannot be loaded as an ONNX model ({str(error)[:200]}). "
                "Copy it again, or use --model default."
            ) from error
        self.info = parse_info(self._session.get_modelmeta().custom_metadata_map, path)
        if self.info.front_end not in FRONT_ENDS:
            raise GlitchwatchError(
                f"{path} needs the front end '{self.info.front_end}', which this glitchwatch "
                "lacks. Upgrade glitchwatch."
            )
        self.sha256 = hashlib.sha256(data).hexdigest()
        self.passed_over: list[str] = []  # why `auto` is not on a GPU
        self._front_end = front_end(self.info.front_end)
        if device is not Device.CPU:
            gpu, self.passed_over = runtime.open_gpu_session(
                data, device, lambda session: self._run(session, [_WARM_UP_PICTURE])
            )
            self._session = gpu or self._session

    @property
    def provider(self) -> str:
        """Where the model runs now: `cpu`, `cuda` or `directml`."""
        return runtime.device_in_use(self._session).value

    def examine(self, pictures: Sequence[Pixels]) -> list[Finding]:
        findings: list[Finding] = []
        for start in range(0, len(pictures), BATCH):
            batch = pictures[start : start + BATCH]
            outputs = self._run(self._session, batch)
            findings += [self._finding(outputs, row) for row in range(len(batch))]
        return findings

    def _run(self, session: runtime.Session, pictures: Sequence[Pixels]) -> Arrays:
        rows = [self._front_end(picture) for picture in pictures]
        if runtime.device_in_use(session) is not Device.CPU:
            # Every new shape makes a GPU provider plan its kernels again.
            rows += rows[-1:] * (BATCH - len(rows))
        inputs = {
            wanted.name: np.stack([row[wanted.name] for row in rows])
            for wanted in session.get_inputs()
        }
        names = [output.name for output in session.get_outputs()]
        return dict(zip(names, session.run(names, inputs), strict=True))

    def _finding(self, outputs: Arrays, row: int) -> Finding:
        score, specialists = float(outputs["score"][row]), outputs["specialists"][row]
        if not np.isfinite([score, *specialists]).all():
            raise GlitchwatchError(
                f"The model '{self.info.name}' gave a score that is not a number on "
                f"{self.provider}. Try --device cpu, or another --model."
            )
        best = int(specialists.argmax())
        heat = outputs["heat"][row, best].copy() if "heat" in outputs else None
        return Finding(
            glitch=score >= self.info.threshold,
            score=score,
            kind=self.info.kinds[best],
            box=WHOLE_PICTURE if heat is None else box_around(heat),
            specialists=dict(zip(self.info.kinds, specialists.tolist(), strict=True)),
            heat=heat,
        )
