"""Runs a model file's specialists and combiner over batches of pictures."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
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
from glitchwatch.detectors.model_file import ModelInfo, find_model, parse_info
from glitchwatch.detectors.runtime import Device

BATCH = 4
_WARM_UP_PICTURE = np.zeros((360, 640, 3), np.uint8)

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True, slots=True, eq=False)
class Reading:
    """All that the model says of one picture. docs/models.md describes the outputs."""

    score: float
    specialists: NDArray[np.float32]
    heat: NDArray[np.float32] | None = None
    features: tuple[NDArray[Any], NDArray[Any]] | None = None  # middle and deep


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

    @property
    def has_heat(self) -> bool:
        return any(output.name == "heat" for output in self._session.get_outputs())

    def examine(self, pictures: Sequence[Pixels]) -> list[Finding]:
        return [plain_finding(self.info, reading) for reading in self.read(pictures)]

    def read(self, pictures: Sequence[Pixels]) -> list[Reading]:
        readings: list[Reading] = []
        for start in range(0, len(pictures), BATCH):
            batch = pictures[start : start + BATCH]
            outputs = self._run(self._session, batch)
            readings += [self._reading(outputs, row) for row in range(len(batch))]
        return readings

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

    def _reading(self, outputs: Arrays, row: int) -> Reading:
        score, specialists = float(outputs["score"][row]), outputs["specialists"][row]
        if not np.isfinite([score, *specialists]).all():
            raise GlitchwatchError(
                f"The model '{self.info.name}' gave a score that is not a number on "
                f"{self.provider}. Try --device cpu, or another --model."
            )
        heat = outputs["heat"][row] if "heat" in outputs else None
        features = None
        if "features_middle" in outputs and "features_deep" in outputs:
            features = outputs["features_middle"][row], outputs["features_deep"][row]
        return Reading(score, specialists, heat, features)


def plain_finding(info: ModelInfo, reading: Reading) -> Finding:
    """The model's own verdict, with no profile."""
    best = int(reading.specialists.argmax())
    heat = None if reading.heat is None else reading.heat[best].copy()
    return Finding(
        glitch=reading.score >= info.threshold,
        score=reading.score,
        kind=info.kinds[best],
        box=WHOLE_PICTURE if heat is None else box_around(heat),
        specialists=dict(zip(info.kinds, reading.specialists.tolist(), strict=True)),
        heat=heat,
        heats={} if reading.heat is None else dict(zip(info.kinds, reading.heat, strict=True)),
        threshold=info.threshold,
    )
