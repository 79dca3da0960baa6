"""Runs an ONNX model on the device asked for, and on the CPU while a GPU is lost."""

import contextlib
import gc
import io
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system.recovering import Recovering
from glitchwatch.system.watchdog import Watchdog

Arrays = dict[str, NDArray[Any]]
Inputs = Mapping[str, NDArray[Any]]
OrtSession = Any  # ONNX Runtime ships no type information

_FATAL_ONLY = 4
_GPU_MEMORY_BYTES = 1 << 30  # for each session. The game needs the rest
_GPU_TIMEOUT_S = 8.0  # a driver resets after 2 s. Two of these must fit the daemon's own limit
_REOPEN_PAUSES_S = 5.0, 300.0  # opening a session takes a core from the game for a moment
_LOST = "The model runs on the CPU for now"

_PROVIDERS: dict[Device, tuple[str, dict[str, Any]]] = {
    Device.CUDA: (
        "CUDAExecutionProvider",
        {
            "cudnn_conv_algo_search": "HEURISTIC",
            "gpu_mem_limit": _GPU_MEMORY_BYTES,
            "arena_extend_strategy": "kSameAsRequested",
        },
    ),
    Device.DIRECTML: ("DmlExecutionProvider", {"performance_preference": "high_performance"}),
    Device.CPU: ("CPUExecutionProvider", {}),
}
_REMEDIES = {
    Device.CUDA: "It needs Linux on x86-64, an NVIDIA card with its driver, and glitchwatch's "
    "`cuda` extra.",
    Device.DIRECTML: "It needs Windows and a DirectX 12 card.",
}


class Session:
    """A model that goes on answering through a reset of the graphics driver.

    One thread at a time may run it. It starts on the CPU, and raises if `model` is no ONNX file.
    """

    def __init__(self, model: bytes, threads: int = 1) -> None:
        self.fallback_reasons: list[str] = []  # why it is not on a GPU, or once was not
        self.gpu: GpuSession | None = None  # lost or not
        self._cpu = open_cpu_session(model, threads)
        self.metadata: dict[str, str] = self._cpu.get_modelmeta().custom_metadata_map
        self.inputs: list[str] = [one.name for one in self._cpu.get_inputs()]
        self.outputs: list[str] = [one.name for one in self._cpu.get_outputs()]

    def move_to(self, device: Device, open_gpu: Callable[[Device], "GpuSession"]) -> None:
        """Only `auto` may go without: a device asked for by name that cannot be had is an error."""
        for gpu in _gpus_for(device):
            if (session := open_gpu(gpu)).is_open:
                self.gpu = session
                return
            self.fallback_reasons.append(f"{gpu} cannot be used: {session.cause}. {_REMEDIES[gpu]}")
        if device in _REMEDIES:
            raise GlitchwatchError(
                f"--device {self.fallback_reasons[-1]} Otherwise use --device cpu."
            )

    @property
    def device(self) -> Device:
        """Where it runs now."""
        return self.gpu.device if self.gpu and self.gpu.is_open else Device.CPU

    def run(self, inputs: Inputs) -> Arrays:
        """Every output. What the GPU fails on is run again on the CPU."""
        if self.gpu and (outputs := self.gpu.run(self.outputs, inputs)):
            return outputs
        outputs = _run(self._cpu, self.outputs, inputs)
        if self.gpu and not any(said.startswith(_LOST) for said in self.fallback_reasons):
            self.fallback_reasons.append(
                f"{_LOST}: {self.gpu.device} failed ({self.gpu.cause}), as when a graphics "
                "driver resets. It goes back by itself when it can."
            )
        return outputs


Run = Callable[[Sequence[str], Inputs], Arrays]
"""Takes the names of the outputs wanted, and the inputs."""


class GpuSession:
    """The GPU's half of a `Session`, for a graph that is not worth running anywhere else."""

    def __init__(
        self,
        model: Callable[[], bytes],
        device: Device,
        check: Callable[[Run], object],
        is_half: bool = False,
    ) -> None:
        """`check` runs the model each time that it is opened, and raises if it is unfit."""
        self.device, self.model, self.is_half, self._check = device, model, is_half, check
        self._kept: OrtSession | None = None
        self._has_tried = False
        self._run: Recovering[Run] = Recovering(self._open, _REOPEN_PAUSES_S)
        _GPU_SESSIONS.add(self)

    @property
    def is_open(self) -> bool:
        return self._run.current is not None

    def is_ready(self) -> bool:
        """As `is_open`, but starts to open it again if that is due."""
        return self._run.get() is not None

    @property
    def cause(self) -> str:
        """Of the latest failure."""
        return self._run.cause

    def run(self, outputs: Sequence[str], inputs: Inputs) -> Arrays | None:
        """None if the GPU fails, and from then until it has been opened again."""
        if run := self._run.get():
            try:
                return run(outputs, inputs)
            except Exception as error:  # noqa: BLE001 - ONNX Runtime's errors share no base class
                self._run.lose(error)
        return None

    def close(self) -> None:
        self._run.close()
        self._kept = None

    def _open(self) -> Run:
        is_again, self._has_tried = self._has_tried, True
        if is_again and self.device is Device.DIRECTML:
            # Direct3D makes no new device while anything in the process holds the lost one.
            for other in list(_GPU_SESSIONS):
                other._drop_if_lost()
            gc.collect()
        session = self._kept or open_on(self.model(), self.device)
        if self.device is Device.CUDA:
            # An error that spoils this session would spoil a new one too, and freeing it then
            # aborts the process.
            self._kept = session
        run = partial(_run_finite, session)
        self._check(run)  # with no time limit, since a first run may compile kernels
        watchdog = Watchdog("gpu")
        return lambda outputs, inputs: watchdog.call(partial(run, outputs, inputs), _GPU_TIMEOUT_S)

    def _drop_if_lost(self) -> None:
        if run := self._run.current:
            try:
                self._check(run)
            except Exception as error:  # noqa: BLE001
                self._run.lose(error)


_GPU_SESSIONS: WeakSet[GpuSession] = WeakSet()


def onnxruntime() -> Any:
    """Import ONNX Runtime with its telemetry off, which only works before the first import."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as ort

    ort.disable_telemetry_events()
    ort.set_default_logger_severity(_FATAL_ONLY)
    return ort


def open_cpu_session(model: bytes, threads: int) -> OrtSession:
    return _create(model, Device.CPU, threads)


def open_shipped(path: Path) -> OrtSession:
    """One of the small networks that come with glitchwatch, on one thread of the CPU."""
    try:
        return open_cpu_session(path.read_bytes(), 1)
    except Exception as error:
        raise GlitchwatchError(
            f"{path} cannot be loaded ({str(error)[:200]}). Install glitchwatch again."
        ) from error


def _gpus_for(device: Device) -> list[Device]:
    return [gpu for gpu in _REMEDIES if gpu is device or (device is Device.AUTO and _has(gpu))]


def _has(gpu: Device) -> bool:
    return _PROVIDERS[gpu][0] in onnxruntime().get_available_providers()


def open_on(model: bytes, gpu: Device, is_strict: bool = False) -> OrtSession:
    """Raises where ONNX Runtime would quietly use the CPU: if `is_strict`, even for one node."""
    if not _has(gpu):
        raise RuntimeError("this build of ONNX Runtime does not include it")
    if gpu is Device.CUDA:
        _load_cuda()
    session = _create(model, gpu, threads=1, is_strict=is_strict)
    if session.get_providers()[0] != _PROVIDERS[gpu][0]:
        raise RuntimeError("its libraries or its card were not found")
    return session


@cache
def _load_cuda() -> None:
    # It complains on standard output, where `--json` goes. Only once, at the start, since the
    # redirection would also swallow what other threads print.
    with contextlib.redirect_stdout(io.StringIO()):
        onnxruntime().preload_dlls()


def _create(model: bytes, device: Device, threads: int, is_strict: bool = False) -> OrtSession:
    ort = onnxruntime()
    options = ort.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.intra_op_num_threads = threads
    # Idle workers would otherwise spin on cores that the game wants.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(is_strict)))
    options.enable_mem_pattern = device is not Device.DIRECTML
    return ort.InferenceSession(model, options, providers=[_PROVIDERS[device]], enable_fallback=0)


def _run(session: OrtSession, outputs: Sequence[str], inputs: Inputs) -> Arrays:
    return dict(zip(outputs, session.run(list(outputs), dict(inputs)), strict=True))


def _run_finite(session: OrtSession, outputs: Sequence[str], inputs: Inputs) -> Arrays:
    arrays = _run(session, outputs, inputs)
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise RuntimeError("it gave an answer that is not a number")
    return arrays
