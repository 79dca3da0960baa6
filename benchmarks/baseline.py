"""What comparing with a baseline costs a live run, and how a lookup grows with its length."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from glitchwatch.core.frame import NS_PER_S, ChannelOrder, Frame
from glitchwatch.detectors.baseline.baseline import Baseline
from glitchwatch.detectors.baseline.file import BaselineFile, BaselineWriter, RunEntry
from glitchwatch.detectors.baseline.locator import Locator
from glitchwatch.detectors.baseline.views import KeptView, ViewPicker
from glitchwatch.doctor.benchmark.figures import Bench, Figure
from glitchwatch.doctor.benchmark.footage import FULL_HD, looping_frames
from glitchwatch.doctor.benchmark.live import load, running_daemon
from glitchwatch.motion.view import View

_VIEWS_PER_HOUR = 7200


def figures(bench: Bench) -> Iterator[Figure]:
    seconds = 3 if bench.short else 60
    pictures = looping_frames(FULL_HD, seconds * 10)
    frames = [
        Frame(pixels, number * NS_PER_S // 60, number, ChannelOrder.BGRA)
        for number, pixels in enumerate(pictures)
    ]
    same = _write(bench.folder() / "same.baseline", filter(ViewPicker().wants, frames))
    changed = _write(
        bench.folder() / "changed.baseline", map(_changed, filter(ViewPicker().wants, frames))
    )
    shares = []
    for flags in (), ("--baseline", same), ("--baseline", changed):
        with running_daemon(bench, seconds, *flags) as daemon:
            shares.append(load(daemon, pictures, seconds)[0])
    for name, share in zip(("nothing differs", "every view differs"), shares[1:], strict=True):
        yield Figure(f"1080p60: extra CPU when {name}", share - shares[0], "s/s", at_most=0.25)
    yield from _lookups(bench, frames)


def _lookups(bench: Bench, frames: list[Frame]) -> Iterator[Figure]:
    """The longer baseline is made of different crops of the same pictures."""
    rng, views = np.random.default_rng(0), [View.of(frame) for frame in frames]

    def cropped(number: int) -> Frame:
        top, left = rng.integers(0, 360, 2)
        pixels = frames[number % len(frames)].pixels[top : top + 720 : 2, left : left + 1280 : 2]
        return Frame(np.ascontiguousarray(pixels), number * NS_PER_S // 2, 0, ChannelOrder.BGRA)

    times_ms, count = [], 240 if bench.short else _VIEWS_PER_HOUR
    for length in count // 60, count:
        path = _write(bench.folder() / "long.baseline", map(cropped, range(length)))
        with path.open("rb") as file:
            locator = Locator(Baseline([BaselineFile(file, path)]))
            started_s = time.process_time()
            for view in views * 5:
                locator.match_alone(view)
            times_ms.append((time.process_time() - started_s) * 200 / len(views))
    yield Figure("a lookup in an hour", times_ms[1], "ms", "in a minute", times_ms[0])
    size_mb = path.stat().st_size / 1e6 * _VIEWS_PER_HOUR / count
    yield Figure("an hour's file", size_mb, "MB", at_most=200)


def _changed(frame: Frame) -> Frame:
    pixels = frame.pixels.copy()
    pixels[400:700, 300:700] = frame.pixels[-1:-301:-1, :400, [1, 2, 0, 3]] // 2 + 100
    return Frame(pixels, frame.time_ns, frame.sequence, frame.order)


def _write(path: Path, frames: Iterable[Frame]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        writer = BaselineWriter(file)
        writer.runs.append(RunEntry())
        for frame in frames:
            writer.add(0, KeptView.of(frame))
        writer.close()
    return path
