"""Opens an ONNX Runtime session on the device asked for, and says where it really runs."""

import contextlib
import io
import os
from collections.abc import Callable
from enum import StrEnum
from typing import Any

from glitchwatch.core.errors import GlitchwatchError

Session = Any  # ONNX Runtime ships no type information

_FATAL_ONLY = 4
_GPU_MEMORY_BYTES = 1 << 30  # the game needs the rest


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"
    DIRECTML = "directml"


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


def onnxruntime() -> Any:
    """Import ONNX Runtime with its telemetry off, which only works before the first import."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as ort

    ort.disable_telemetry_events()
    ort.set_default_logger_severity(_FATAL_ONLY)
    return ort


def device_in_use(session: Session) -> Device:
    provider = session.get_providers()[0]
    return next(device for device, (name, _) in _PROVIDERS.items() if name == provider)


def open_cpu_session(model: bytes, threads: int) -> Session:
    return _create(model, Device.CPU, threads)


def open_session(model: bytes, gpu: Device) -> Session:
    """Raises where ONNX Runtime would quietly use the CPU instead."""
    session = _create(model, gpu, threads=1)
    if device_in_use(session) is not gpu:
        raise RuntimeError("its libraries or its card were not found")
    return session


def cause_of(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200].rstrip(".")


def open_gpu_session(
    model: bytes, device: Device, warm_up: Callable[[Session], object]
) -> tuple[Session | None, list[str]]:
    """Return a session that has run on a GPU, or None and why each device was passed over.

    Only `auto` may go without: a device asked for by name that cannot be had is an error.
    """
    available = onnxruntime().get_available_providers()
    wanted = [device]
    if device is Device.AUTO:
        wanted = [gpu for gpu in _REMEDIES if _PROVIDERS[gpu][0] in available]
    reasons = []
    for gpu in wanted:
        try:
            if _PROVIDERS[gpu][0] not in available:
                raise RuntimeError("this build of ONNX Runtime does not include it")
            session = open_session(model, gpu)
            warm_up(session)
        except Exception as error:  # noqa: BLE001 - ONNX Runtime's errors share no base class
            reasons.append(f"{gpu} cannot be used: {cause_of(error)}. {_REMEDIES[gpu]}")
        else:
            return session, reasons
    if device is not Device.AUTO:
        raise GlitchwatchError(f"--device {reasons[0]} Otherwise use --device cpu.")
    return None, reasons


def _create(model: bytes, device: Device, threads: int) -> Session:
    ort = onnxruntime()
    options = ort.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.intra_op_num_threads = threads
    # Idle workers would otherwise spin on cores that the game wants.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = device is not Device.DIRECTML
    # The runtime prints its complaints on standard output, where `--json` goes.
    with contextlib.redirect_stdout(io.StringIO()):
        if device is Device.CUDA:
            ort.preload_dlls()
        return ort.InferenceSession(
            model, options, providers=[_PROVIDERS[device]], enable_fallback=0
        )
