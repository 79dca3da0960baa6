"""Runs a model file's specialists and combiner over batches of pictures."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.box import WHOLE_PICTURE
from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels
from glitchwatch.core.odds import logit
from glitchwatch.core.prediction import Prediction
from glitchwatch.detectors.locate import box_around
from glitchwatch.detectors.runtime import Arrays, GpuSession, Session
from glitchwatch.detectors.still import gpu_front_end
from glitchwatch.detectors.still.front_ends import FRONT_ENDS, front_end
from glitchwatch.detectors.still.gpu_front_end import BATCH as BATCH
from glitchwatch.detectors.still.gpu_front_end import probe_picture, row_of
from glitchwatch.detectors.still.model_file import ModelInfo, find_model, parse_info
from glitchwatch.detectors.still.precision import Probe, open_gpu_session

_PROBE_SIZE = 360, 640
_SUREST = 1e-4  # of a probe's chances. Nearer to 1, float32's own rounding shows in the logit


@dataclass(frozen=True, slots=True, eq=False)
class Reading:
    """All that the model says of one picture. docs/training.md describes the outputs."""

    score: float
    specialists: NDArray[np.float32]
    heat: NDArray[np.float32] | None = None
    features: tuple[NDArray[Any], NDArray[Any]] | None = None  # middle and deep


class Ensemble:
    """A `Model`. One thread at a time may call it, as DirectML requires."""

    def __init__(
        self, model: str | Path = "default", device: Device = Device.AUTO, threads: int = 1
    ) -> None:
        path = find_model(model)
        try:
            data = path.read_bytes()
            self._session = Session(data, threads)
        except Exception as error:
            raise GlitchwatchError(
                f"{path} cannot be loaded as an ONNX model ({str(error)[:200]}). "
                "Copy it again, or use --model default."
            ) from error
        self.info = parse_info(self._session.metadata, path)
        if self.info.front_end not in FRONT_ENDS:
            raise GlitchwatchError(
                f"{path} needs the front end '{self.info.front_end}', which this glitchwatch "
                "lacks. Upgrade glitchwatch."
            )
        self.sha256 = hashlib.sha256(data).hexdigest()
        self._front_end = front_end(self.info.front_end)
        self._on_gpu: gpu_front_end.GpuFrontEnd | None = None
        if device is not Device.CPU:
            self._session.move_to(device, partial(open_gpu_session, data, self._probe()))
        if (gpu := self.gpu) and self.info.front_end == gpu_front_end.FRONT_END:
            self._on_gpu = gpu_front_end.GpuFrontEnd(
                gpu.model(), gpu.device, self.fallback_reasons.append
            )

    @property
    def provider(self) -> str:
        """Where the model runs now: `cpu`, `cuda` or `directml`."""
        return self._session.device.value

    @property
    def gpu(self) -> GpuSession | None:
        """Also while that GPU is lost."""
        return self._session.gpu

    @property
    def fallback_reasons(self) -> list[str]:
        """Why the model, or its front end, is not on a GPU, or once was not."""
        return self._session.fallback_reasons

    @property
    def has_heat(self) -> bool:
        return "heat" in self._session.outputs

    def examine(self, pictures: Sequence[Pixels]) -> list[Prediction]:
        return [plain_prediction(self.info, reading) for reading in self.read(pictures)]

    def read(self, pictures: Sequence[Pixels]) -> list[Reading]:
        """A batch pays only on a GPU."""
        rows: dict[int, Arrays] = {}
        if self._on_gpu and self._session.device is not Device.CPU:
            rows = self._on_gpu.run(self._session.outputs, pictures)
        waiting = [at for at in range(len(pictures)) if at not in rows]
        while waiting:
            batch = 1 if self._session.device is Device.CPU else BATCH
            taken, waiting = waiting[:batch], waiting[batch:]
            outputs = self._session.run(self._inputs([pictures[at] for at in taken], batch))
            rows |= {at: row_of(outputs, row) for row, at in enumerate(taken)}
        return [self._reading(rows[at]) for at in range(len(pictures))]

    def _probe(self) -> Probe:
        inputs = self._inputs([probe_picture(_PROBE_SIZE)], BATCH)
        first = {name: array[:1] for name, array in inputs.items()}
        return Probe(inputs, self._session.outputs, partial(self._session.run, first), _logits)

    def _inputs(self, pictures: Sequence[Pixels], batch: int) -> Arrays:
        """Padded to `batch`, since every new shape makes a GPU plan its kernels again."""
        rows = [self._front_end(picture) for picture in pictures]
        rows += rows[-1:] * (batch - len(rows))
        return {name: np.stack([row[name] for row in rows]) for name in self._session.inputs}

    def _reading(self, outputs: Arrays) -> Reading:
        score, specialists = float(outputs["score"]), outputs["specialists"]
        if not np.isfinite([score, *specialists]).all():
            raise GlitchwatchError(
                f"The model '{self.info.name}' gave a score that is not a number on "
                f"{self.provider}. Try --device cpu, or another --model."
            )
        features = None
        if "features_middle" in outputs and "features_deep" in outputs:
            features = outputs["features_middle"], outputs["features_deep"]
        return Reading(score, specialists, outputs.get("heat"), features)


def _logits(outputs: Arrays) -> NDArray[np.float64]:
    return logit(np.column_stack([outputs["score"], outputs["specialists"]]), _SUREST)


def plain_prediction(info: ModelInfo, reading: Reading) -> Prediction:
    """The model's own verdict, with no profile."""
    best = int(reading.specialists.argmax())
    heat = None if reading.heat is None else reading.heat[best].copy()
    return Prediction(
        glitch=reading.score >= info.threshold,
        score=reading.score,
        kind=info.kinds[best],
        box=WHOLE_PICTURE if heat is None else box_around(heat),
        specialists=dict(zip(info.kinds, reading.specialists.tolist(), strict=True)),
        heat=heat,
        heats={} if reading.heat is None else dict(zip(info.kinds, reading.heat, strict=True)),
        threshold=info.threshold,
        features=reading.features,
        features_name=info.features if reading.features else None,
    )
