"""A long live run, with glitches and restarts: do memory, threads and file handles stay flat?"""

import statistics
from itertools import count, cycle

import numpy as np

from glitchwatch.doctor.benchmark.figures import MB, Figure
from glitchwatch.doctor.benchmark.footage import FULL_HD, looping_frames
from glitchwatch.doctor.benchmark.live import connected, play, running_daemon

FPS = 30
LIFE_S = 60  # of each sender
GLITCH_EVERY, GLITCH_FRAMES = 15 * FPS, FPS // 2
SAMPLE_S = 1.0
# A leak of one thread or handle for each sender or incident exceeds these within minutes.
NOISE = {"memory_bytes": 30 * MB, "threads": 1, "handles": 1}


def figures(bench):
    pictures, usages = looping_frames(FULL_HD, 30 if bench.short else 120), []
    dice = np.random.default_rng(0)
    with running_daemon(bench, bench.duration_s + 1) as daemon:
        address = daemon.event("listening")["address"]
        end_s = daemon.age_s + bench.duration_s
        while (left_s := end_s - daemon.age_s) > 2:
            with connected(address) as client:
                frames = sampling(glitched(pictures, dice), lambda: usages.append(daemon.usage()))
                play([client], frames, FPS, min(LIFE_S, left_s - 1))
        summary = daemon.event("summary")
    yield from flatness(usages)
    yield Figure("peak memory", daemon.peak_bytes / MB, "MB", at_most=700)
    saved = summary["incidents"] - summary["incidents_unsaved"]
    yield Figure(f"saved in {bench.duration_s:g} s", saved, "incidents", at_least=1)


def flatness(usages):
    """The last quarter against the second: the first is spent filling the ring and the caches."""
    quarter = len(usages) // 4
    for name, noise in NOISE.items():
        scale, unit = (MB, "MB") if name == "memory_bytes" else (1, name)
        early, late = (
            statistics.median(getattr(usage, name) for usage in part) / scale
            for part in (usages[quarter : 2 * quarter], usages[-quarter:])
        )
        measure = f"{name.removesuffix('_bytes')} in the last quarter"
        yield Figure(measure, late, unit, "the second quarter", early, early + noise / scale)


def glitched(pictures, dice):
    """A missing texture now and then, each of a new size and in a new place."""
    for number, picture in zip(count(), cycle(pictures)):
        since = (number - 3 * FPS) % GLITCH_EVERY
        if since == 0:
            top, left, height, width = dice.integers((0, 0, 300, 500), (500, 900, 550, 1000))
        if since < GLITCH_FRAMES:
            picture = picture.copy()
            picture[top : top + height, left : left + width] = 255, 0, 255, 255
        yield picture


def sampling(pictures, sample):
    for number, picture in enumerate(pictures, 1):
        if number % round(FPS * SAMPLE_S) == 0:
            sample()
        yield picture
