"""What `doctor` checks. Each check does the real thing once, rather than look for its parts."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path

import av
import numpy as np

from glitchwatch.capture.files.search import Video
from glitchwatch.capture.screen.probe import probe_capture
from glitchwatch.clips import clip, hardware
from glitchwatch.clips.encoder import Encoder
from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.core.frame import NS_PER_S, Frame, Pixels
from glitchwatch.daemon.keys import permission_warning, read_rig_key
from glitchwatch.daemon.probe import probe_daemon
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.doctor.check import Check
from glitchwatch.doctor.hooks import check_hooks
from glitchwatch.doctor.shared_memory import check_shared_memory
from glitchwatch.doctor.wayland import check_wayland
from glitchwatch.sdk.dialer import Verdict
from glitchwatch.store import pictures
from glitchwatch.store.machine import this_system

_RUNTIMES = "onnxruntime", "onnxruntime-gpu", "onnxruntime-directml"
_LOW_DISK_BYTES = 1_000_000_000  # about a hundred incidents
_SCAN_S = 300
_GREY = np.full((720, 1280, 3), 128, np.uint8)


def run_checks(out: Path, model: str, device: Device) -> Iterator[Check]:
    checks: dict[str, Callable[[], Iterator[Check]]] = {
        "system": _system,
        "capture": _capture,
        "wayland": check_wayland,
        "onnxruntime": _runtime_packages,
        "model": lambda: _model(model, device),
        "encoder": _encoder,
        "scan": lambda: _scan(model, device),
        "disk": lambda: _disk(out),
        "hook": check_hooks,
        "memory": check_shared_memory,
    }
    for name, check in checks.items():
        try:
            yield from check()
        except Exception as error:  # noqa: BLE001 - a broken installation can raise anything
            remedy = None if isinstance(error, GlitchwatchError) else "Reinstall glitchwatch."
            yield Check(name, "failed", explain(error), remedy)


def check_daemon(address: str, key_file: Path | None) -> Iterator[Check]:
    try:
        key = read_rig_key(key_file) if key_file else None
    except GlitchwatchError as error:
        yield Check("key", "failed", str(error))
        return
    if key_file and (warning := permission_warning(key_file)):
        yield Check("key", "warning", warning)
    try:
        outcome = probe_daemon(address, key)
    except ValueError as error:
        yield Check("daemon", "failed", str(error))
        return
    if outcome is Verdict.OPEN:
        how = "accepts this key, and frames are encrypted" if key else "answers, and needs no key"
        yield Check("daemon", "ok", f"{address} {how}")
    elif isinstance(outcome, Verdict):
        yield Check("daemon", "failed", f"{address}: {outcome.cause}", outcome.remedy)
    else:
        yield Check("daemon", "failed", f"{address}: {outcome.reason or outcome.code}")


def _system() -> Iterator[Check]:
    system = this_system()
    driver = f", driver {system.driver}" if system.driver else ""
    yield Check("system", "ok", f"{system.os}; GPU: {system.gpu or 'none found'}{driver}")


def _capture() -> Iterator[Check]:
    probes = probe_capture()
    remedy = "Until this is fixed, use `scan`, or `daemon` with an engine hook."
    if working := [probe.backend for probe in probes if probe.works]:
        remedy = f"`watch` will use {working[0]} instead."
    for probe in probes:
        detail = f"{probe.backend}: {probe.detail}"
        yield (
            Check("capture", "ok", detail)
            if probe.works
            else Check("capture", "warning", detail, remedy)
        )


def _runtime_packages() -> Iterator[Check]:
    found = [
        f"{d.name} {d.version}" for name in _RUNTIMES for d in metadata.distributions(name=name)
    ]
    found = sorted(set(found))
    if len(found) == 1:
        yield Check("onnxruntime", "ok", found[0])
    elif found:
        detail = f"{' and '.join(found)} are installed together, and overwrite each other's files"
        remedy = f"Run `pip uninstall {' '.join(_RUNTIMES)}`, then install glitchwatch again."
        yield Check("onnxruntime", "failed", detail, remedy)
    else:
        detail = f"none of {', '.join(_RUNTIMES)} is installed"
        yield Check("onnxruntime", "warning", detail, "Install glitchwatch again.")


def _model(model: str, device: Device) -> Iterator[Check]:
    ensemble = Ensemble(model, device)
    ensemble.examine([_GREY])
    info = ensemble.info
    detail = f"{info.name} {info.version}, {len(info.kinds)} kinds, sha256 {ensemble.sha256[:12]}"
    yield Check("model", "ok", detail)
    if ensemble.fallback_reasons:
        detail = f"the model runs on {ensemble.provider}"
        yield Check("provider", "warning", detail, " ".join(ensemble.fallback_reasons))
    else:
        why = "as asked" if device is not Device.AUTO else "the best that this ONNX Runtime offers"
        yield Check("provider", "ok", f"the model runs on {ensemble.provider}, {why}")


def _encoder() -> Iterator[Check]:
    packet = Encoder().encode(Frame(_GREY, 0, 0))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "clip.mp4")
        clip.write(clip.Clip([packet], 0, 33, 0, 0), path)
        with Video(path) as written:
            width, height = next(written.frames()).size
    detail = f"{packet.codec} wrote a {width}x{height} clip that reads back"
    yield Check("encoder", "ok", f"{detail} (PyAV {av.__version__})")
    for codec, fault in hardware.trials():
        verdict = f"is not used: {fault}" if fault else "works, and encodes live clips"
        yield Check("encoder", "ok", f"{codec.name} {verdict}")


def _scan(model: str, device: Device) -> Iterator[Check]:
    """The command itself, in a process of its own: a broken library may crash whoever loads it."""
    with tempfile.TemporaryDirectory() as folder:
        video, picture = Path(folder, "a.mp4"), Path(folder, "a.png")
        frames = [Frame(_stripes(n), n * NS_PER_S // 10, n) for n in range(10)]
        packets = [*map(Encoder().encode, frames)]
        clip.write(clip.Clip(packets, 0, 1000, 0, 0), video)
        picture.write_bytes(pictures.lossless(frames[0]))
        command = [sys.executable, "-P", "-m", "glitchwatch", "scan", str(video), str(picture)]
        command += ["--model", model, "--device", device.value, "--out", str(Path(folder, "out"))]
        done = subprocess.run(command, input=b"", capture_output=True, timeout=_SCAN_S)
    if done.returncode in (0, 1) and b"Scanned 2 of 2" in done.stdout:
        yield Check("scan", "ok", "a video and a screenshot were read and examined")
    else:
        said = done.stderr.decode(errors="replace").strip().splitlines()[-2:]
        detail = " ".join(said) or f"it ended with status {done.returncode}"
        yield Check("scan", "failed", detail, "If no other check says why, reinstall glitchwatch.")


def _stripes(number: int) -> Pixels:
    row = np.roll(np.arange(320).astype(np.uint8), 8 * number)
    return np.resize(row.repeat(3), (180, 320, 3))


def _disk(out: Path) -> Iterator[Check]:
    try:
        nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
        free_bytes = shutil.disk_usage(nearest).free
    except (OSError, StopIteration) as error:
        detail = f"{out} cannot be written to: {explain(error)}"
        yield Check("disk", "failed", detail, "Give --out a folder that you can write to.")
        return
    detail = f"{out} can be written to, with {free_bytes / 1e9:,.1f} GB free"
    if free_bytes < _LOW_DISK_BYTES:
        yield Check("disk", "warning", detail, "Free some space, or give --out another disk.")
    else:
        yield Check("disk", "ok", detail)
