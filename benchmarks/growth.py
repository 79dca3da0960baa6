"""Ten times the video, the streams and the stored incidents."""

import json
import os
import shutil
from contextlib import ExitStack
from itertools import cycle

import cv2
import numpy as np
from PIL import Image

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.doctor.benchmark.child import GLITCHWATCH, timed
from glitchwatch.doctor.benchmark.figures import MB, Figure
from glitchwatch.doctor.benchmark.footage import looping_frames, recording
from glitchwatch.doctor.benchmark.live import connected, play, running_daemon
from glitchwatch.doctor.benchmark.scanning import timed_scan
from glitchwatch.glitchify import paint

LINEAR = 11  # ten times, and a tenth for noise
FLAT = 1.15
HD = 1280, 720


def length(bench):
    seconds, times = (1, 1) if bench.short else (12, 3)  # 36 s, so that the ring is full in both
    (short_s, short_bytes), (long_s, long_bytes) = (
        timed_scan(bench, recording(bench.scratch, seconds, count), bench.folder())
        for count in (times, times * 10)
    )
    long, short = f"scan of {seconds * times * 10} s", f"{seconds * times} s"
    yield Figure(long, long_s, "s", short, short_s, LINEAR * short_s)
    short_mb = short_bytes / MB
    yield Figure(f"{long}: peak memory", long_bytes / MB, "MB", short, short_mb, FLAT * short_mb)


def jobs(bench):
    """Two workers on two cores, beside one on one."""
    folder, video = bench.folder(), recording(bench.scratch, 1 if bench.short else 12)
    for number in range(2 if bench.short else 8):
        shutil.copy(video, folder / f"{number}.mp4")

    def scan_s(count):
        cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:count]))
        scan = [*GLITCHWATCH, "scan", folder, "--jobs", count, "--out", bench.folder()]
        return timed(["taskset", "--cpu-list", cores, *scan, *bench.model_flags], 1)[0]

    one_s = scan_s(1)
    yield Figure("scan --jobs 2", scan_s(2), "s", "one job on one core", one_s, one_s / 1.8)


def streams(bench):
    """Slow streams, so that two cores can examine ten, and the cost is counted by the frame
    examined, so that falling behind cannot pass for being cheap."""
    pictures = looping_frames(HD, 30)
    (one_ms, one_mb), (ten_ms, ten_mb) = (cost_of(bench, pictures, count) for count in (1, 10))
    limit_ms = one_ms * LINEAR / 10
    yield Figure("ten 720p streams: CPU", ten_ms, "ms/frame", "one stream", one_ms, limit_ms)
    yield Figure("peak memory", ten_mb, "MB", "one stream", one_mb, 10 * one_mb)


def cost_of(bench, pictures, count):
    seconds = 2 if bench.short else 30
    with running_daemon(bench, seconds + 2) as daemon:
        address = daemon.event("listening")["address"]
        before = daemon.usage()
        with ExitStack() as stack:
            clients = [stack.enter_context(connected(address)) for _ in range(count)]
            play(clients, cycle(pictures), 1, seconds)
        examined = sum(each["frames_examined"] for each in daemon.event("summary")["streams"])
        cpu_s = daemon.last_cpu_s - before.cpu_s
    return cpu_s * 1000 / examined, daemon.peak_bytes / MB


def stored(bench):
    screenshot, few = glitchy_screenshot(bench), 20 if bench.short else 500
    times_s = [store_times_s(bench, screenshot, count) for count in (few, few * 10)]
    for name, few_s in times_s[0].items():
        measure = f"{name}, with {few * 10} stored"
        yield Figure(measure, times_s[1][name], "s", f"with {few}", few_s, LINEAR * few_s)


def glitchy_screenshot(bench):
    picture = cv2.cvtColor(looping_frames(HD, 1)[0], cv2.COLOR_BGRA2RGB)
    path = bench.folder() / "glitch.png"
    Image.fromarray(np.asarray(paint(picture, "shader", 1, severity=1.0).pixels)).save(path)
    return path


def store_times_s(bench, screenshot, count):
    out = bench.folder()
    timed_scan(bench, screenshot, out)
    multiply(out, count)
    listing = [*GLITCHWATCH, "incidents", "--json", "--out", out]
    return {
        "rebuilding the index": timed(listing)[0],
        "incidents": timed(listing)[0],
        "issues": timed([*GLITCHWATCH, "issues", "--json", "--out", out])[0],
        "saving one more": timed_scan(bench, screenshot, out)[0],
    }


def multiply(out, count):
    """Copies of the store's one incident, with links for their pictures."""
    original = next(out.glob("incidents/*/incident.json"), None)
    if original is None:
        raise GlitchwatchError("The model found nothing in the painted screenshot.")
    fields = json.loads(original.read_bytes())
    for number in range(1, count):
        folder = original.parent.with_name(f"{fields['id'][:-8]}{number:08x}")
        folder.mkdir()
        for file in set(original.parent.iterdir()) - {original}:
            os.link(file, folder / file.name)
        (folder / original.name).write_text(json.dumps(fields | {"id": folder.name}))
