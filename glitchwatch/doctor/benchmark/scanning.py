"""What a scan costs beside FFmpeg's two detectors."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from glitchwatch.doctor.benchmark.child import BASELINES, GLITCHWATCH, timed
from glitchwatch.doctor.benchmark.figures import MB, Bench, Figure
from glitchwatch.doctor.benchmark.footage import recording

_GLITCHES_FOUND = 1


def scan_row(bench: Bench) -> Iterator[Figure]:
    seconds, times = (2, 1) if bench.short else (12, 5)
    path = recording(bench.scratch, seconds, times)
    name, command = _ffmpeg(path)
    ffmpeg_s, ffmpeg_bytes = timed(command)
    wall_s, peak_bytes = timed_scan(bench, path, bench.folder())
    measure = f"{seconds * times} s of 1080p30 H.264"
    yield Figure(measure, wall_s, "s", name, ffmpeg_s, at_most=2 * ffmpeg_s)
    yield Figure("peak memory", peak_bytes / MB, "MB", name, ffmpeg_bytes / MB)


def timed_scan(bench: Bench, path: Path, out: Path) -> tuple[float, int]:
    return timed([*GLITCHWATCH, "scan", path, "--out", out, *bench.model_flags], _GLITCHES_FOUND)


def _ffmpeg(path: Path) -> tuple[str, list[object]]:
    if program := shutil.which("ffmpeg"):
        detectors = ["-vf", "blackdetect,freezedetect", "-f", "null", "-"]
        return "ffmpeg", [program, "-nostdin", "-nostats", "-i", path, *detectors]
    return "FFmpeg's filters in PyAV", [*BASELINES, "filters", path]
