"""The ensemble's CPU time for a 1080p frame, beside the first paper's written plainly."""

import statistics
import time

import cv2
from threadpoolctl import threadpool_limits

from benchmarks.ensemble_baseline import PlainEnsemble, by_blocks, by_resizing
from glitchwatch.core.device import Device
from glitchwatch.doctor.benchmark.figures import Figure
from glitchwatch.doctor.benchmark.footage import FULL_HD, looping_frames
from glitchwatch.runs.loading import load_ensemble

TIMES_FASTER = 5


def figures(bench):
    count = 3 if bench.short else 15
    pictures = [cv2.cvtColor(x, cv2.COLOR_BGRA2RGB) for x in looping_frames(FULL_HD, count)[:count]]
    ensemble = load_ensemble(bench.model, Device(bench.device))
    with threadpool_limits(1):
        ours_ms, plain_ms, tuned_ms = median_ms(
            pictures,
            lambda picture: ensemble.examine([picture]),
            PlainEnsemble(by_resizing).score,
            PlainEnsemble(by_blocks).score,
        )
    limit_ms = plain_ms / TIMES_FASTER
    yield Figure("CPU for a 1080p frame", ours_ms, "ms", "the paper's", plain_ms, at_most=limit_ms)
    yield Figure("the same", ours_ms, "ms", "the paper's, shrinking by blocks", tuned_ms)


def median_ms(pictures, *ways):
    """The ways take turns on each picture, so that a busy machine slows them alike."""
    rounds = [[cpu_ms(way, picture) for way in ways] for picture in pictures]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def cpu_ms(way, picture):
    start = time.process_time()
    way(picture)
    return (time.process_time() - start) * 1000
