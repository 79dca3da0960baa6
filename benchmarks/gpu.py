"""The GPU path beside the CPU's. With no GPU, only its graphs are checked."""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import cycle, islice

import cv2
import numpy as np
import psutil

from benchmarks.gpu_operators import KERNELS, gpu_graphs, without_kernel
from glitchwatch.capture.files.colours import Converter
from glitchwatch.capture.files.hardware import HardwareContainer
from glitchwatch.capture.files.video import Video
from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels
from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.core.prediction import Prediction
from glitchwatch.demo.game import FOOTAGE
from glitchwatch.detectors.runtime import open_on
from glitchwatch.detectors.still.ensemble import BATCH, Ensemble
from glitchwatch.detectors.still.second_stage import second_stage_for
from glitchwatch.doctor.benchmark.figures import MB, Bench, Figure
from glitchwatch.doctor.benchmark.footage import FULL_HD, recording
from glitchwatch.glitchify import paint
from glitchwatch.report.terminal.console import say
from glitchwatch.runs.loading import load_ensemble

SIZE = FULL_HD
AIM_MS, AIM_STREAMS, FPS = 2.0, 16, 60
WARM_UP_RUNS = 10  # a batch gets its session only once it is usual
# Logits from the threshold, within which rounding may tip a verdict. docs/gpu.md has the gaps.
FIRST_TIE, BOTH_TIE = 0.25, 1.0


def figures(bench: Bench) -> Iterator[Figure]:
    yield from listed_operators(bench)
    card_mb, process_mb = card_memory_mb(), process_memory_mb()
    gpu = load_ensemble(bench.model, Device("auto" if bench.device == "cpu" else bench.device))
    if gpu.gpu is None:
        raise GlitchwatchError(
            "there is no GPU, so verdicts, speed and memory are unverified. "
            + " ".join(gpu.fallback_reasons).rstrip(".")
        )
    second = second_stage_for(gpu, None)
    say(f"on {gpu.provider}, in {'half' if gpu.gpu.is_half else 'full'} precision", sys.stderr)
    pictures = painted_pictures(2 if bench.short else 2 * len(SINGLE_FRAME_KINDS))
    yield from speed(bench, gpu, pictures)
    if second:
        judge = partial(second, pictures[0], gpu.examine(pictures[:1])[0])
        yield Figure("second stage, a frame", median_ms(bench, judge), "ms")
    yield Figure("memory of the process, added", process_memory_mb() - process_mb, "MB")
    if card_mb is None:
        say("The card's memory is not measured, since nvidia-smi does not tell it.", sys.stderr)
    else:
        yield Figure("memory of the card, added", card_memory_mb() - card_mb, "MB")
    yield from verdicts(bench, gpu, second, pictures)
    yield none_of("parts that left the GPU", gpu.fallback_reasons)
    yield none_of("graphs that use the CPU", list(refused_graphs(bench, gpu.gpu.device)))
    yield from decoding(bench, gpu.provider)


def listed_operators(bench: Bench) -> Iterator[Figure]:
    nodes, missing = 0, {provider: [] for provider in KERNELS}
    for name, graph in gpu_graphs(bench.model, SIZE[::-1]):
        count, lacking = without_kernel(graph)
        nodes += count
        for provider, operators in lacking.items():
            missing[provider] += [f"{name}: {operator}" for operator in operators]
    yield Figure("nodes checked against operator lists", nodes, "")
    for provider, operators in missing.items():
        yield none_of(f"nodes not on {provider}'s list", operators)


def refused_graphs(bench: Bench, device: Device) -> Iterator[str]:
    for name, graph in gpu_graphs(bench.model, SIZE[::-1]):
        try:
            open_on(graph, device, is_strict=True)
        except Exception as error:  # noqa: BLE001 - ONNX Runtime's errors share no base class
            yield f"{name}: {error}"


def painted_pictures(count: int) -> list[Pixels]:
    """That many clean ones, and as many with a glitch."""
    with Video(FOOTAGE) as video:
        frames = islice(video.frames(), 60, 60 + 8 * (count + 1), 8)
        clean = [cv2.resize(frame.rgb(), SIZE) for frame in frames]
    return clean[:count] + [
        paint(clean[at], kind, at, other=clean[at + 1]).pixels
        for at, kind in zip(range(count), cycle(SINGLE_FRAME_KINDS))
    ]


def speed(bench: Bench, gpu: Ensemble, pictures: list[Pixels]) -> Iterator[Figure]:
    """From RGB in memory to predictions, so uploads count, and receiving and clips do not."""
    times_ms = []
    for count in (1, BATCH) if bench.short else (1, 2, 3, BATCH, 4 * BATCH):
        examine = partial(gpu.examine, list(islice(cycle(pictures), count)))
        times_ms.append(median_ms(bench, examine) / count)
        aim_ms = AIM_MS if count == BATCH else None
        yield Figure(f"a {SIZE[1]}p frame, {count} at once", times_ms[-1], "ms", at_most=aim_ms)
    streams = 1000 / min(times_ms) / FPS
    yield Figure(f"{SIZE[1]}p{FPS} streams, first stage alone", streams, "", at_least=AIM_STREAMS)


def verdicts(
    bench: Bench, gpu: Ensemble, second: Callable | None, pictures: list[Pixels]
) -> Iterator[Figure]:
    cpu = load_ensemble(bench.model, Device.CPU)
    expected, batched = cpu.examine(pictures), gpu.examine(pictures)
    alone = [gpu.examine([picture])[0] for picture in pictures]
    yield from compared("first stage", batched + alone, expected * 2, FIRST_TIE)
    if second:
        expected = list(map(second_stage_for(cpu, None), pictures, expected))
        yield from compared("both stages", list(map(second, pictures, batched)), expected, BOTH_TIE)
    yield Figure(f"glitches on the CPU, of {len(pictures)}", sum(x.glitch for x in expected), "")


def compared(
    stage: str, ours: list[Prediction], expected: list[Prediction], tie: float
) -> Iterator[Figure]:
    pairs = list(zip(ours, expected, strict=True))
    flips = [abs(cpu.margin) for gpu, cpu in pairs if gpu.glitch != cpu.glitch]
    ties = sum(margin < tie for margin in flips)
    yield Figure(f"{stage}: other verdicts", len(flips) - ties, "", at_most=0)
    yield Figure(f"{stage}: ties that tipped", ties, "")
    kinds = sum(gpu.kind != cpu.kind for gpu, cpu in pairs if gpu.glitch and cpu.glitch)
    yield Figure(f"{stage}: other kinds", kinds, "")
    gap = max(abs(gpu.margin - cpu.margin) for gpu, cpu in pairs)
    yield Figure(f"{stage}: largest gap", gap, "logits")


def decoding(bench: Bench, provider: str) -> Iterator[Figure]:
    path, costs_ms, last = recording(bench.scratch, 1 if bench.short else 5), [], []
    for where in "cpu", provider:
        with closing(HardwareContainer(path, where)) as container:
            start_s, count = time.process_time(), 0
            for frame in container.decode():
                count, decoded = count + 1, frame
            costs_ms.append((time.process_time() - start_s) * 1000 / count)
            last.append(Converter().to_rgb(decoded).astype(int))
    yield Figure("frames decoded on the card", container.frames_from_card, "", at_least=count)
    yield Figure("CPU to decode a frame", costs_ms[1], "ms", "in software", costs_ms[0])
    yield Figure(
        "gap from software's picture", np.abs(last[0] - last[1]).max(), "levels", at_most=0
    )


def none_of(what: str, found: list[str]) -> Figure:
    for line in dict.fromkeys(found):
        say(f"{what}: {line}", sys.stderr)
    return Figure(what, len(found), "", at_most=0)


def median_ms(bench: Bench, call: Callable[[], object]) -> float:
    times_ms = []
    for _ in range(WARM_UP_RUNS + (1 if bench.short else 30)):
        start_s = time.perf_counter()
        call()
        times_ms.append((time.perf_counter() - start_s) * 1000)
    return statistics.median(times_ms[WARM_UP_RUNS:])


def process_memory_mb() -> float:
    return psutil.Process().memory_info().rss / MB


def card_memory_mb() -> float | None:
    """What all programs use, of all NVIDIA cards."""
    if not shutil.which("nvidia-smi"):
        return None
    command = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    used = subprocess.run(command, capture_output=True, text=True, timeout=30).stdout.split()
    return sum(map(int, used)) * 2**20 / MB if used and all(map(str.isdigit, used)) else None
