"""Plays frames against a baseline, with no model and no clips."""

import io
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from glitchwatch.capture.files.video import Video
from glitchwatch.core.frame import Frame
from glitchwatch.detectors.baseline.baseline import Baseline
from glitchwatch.detectors.baseline.detector import BaselineDetector
from glitchwatch.detectors.baseline.file import BaselineFile, BaselineWriter, RunEntry
from glitchwatch.detectors.baseline.locator import Locator
from glitchwatch.detectors.baseline.views import KeptView, ViewPicker
from glitchwatch.detectors.contract import Sample
from glitchwatch.detectors.still.second_stage import shipped_stage
from glitchwatch.motion.view import View
from glitchwatch.profiles.profile import Profile
from tests.conftest import DATA
from tests.pipeline.scene import ns

BUILDS = DATA / "builds"
WIDTH, HEIGHT = 320, 180


@cache
def build(name):
    with Video(BUILDS / f"{name}.mp4") as video:
        return list(video.frames())


@cache
def still(name):
    return cv2.imread(str(DATA / "regression" / f"clean-{name}.webp"))[..., ::-1]


@cache
def world(name="freedroidrpg"):
    """A strip of real scenery that a camera can pan along."""
    return np.hstack([cv2.resize(still(f"{name}-{n}"), (640, 360))[90:270] for n in (0, 1)])


def pan(seconds, fps=20, start_s=0.0, speed=1.0, scenery=None, paint=None, context=None):
    """`paint` and `context` are given the time along the tour."""
    scenery = world() if scenery is None else scenery
    for number in range(round(seconds * fps)):
        tour_s = start_s + speed * number / fps
        left = round(100 * tour_s)
        pixels = scenery[:, left : left + WIDTH].copy()
        if paint:
            paint(pixels, tour_s)
        yield Frame(pixels, ns(number / fps), number, context=context(tour_s) if context else {})


def baseline_bytes(*runs):
    writer = BaselineWriter(file := io.BytesIO())
    for number, frames in enumerate(runs):
        writer.runs.append(RunEntry())
        for frame in filter(ViewPicker().wants, frames):
            writer.add(number, KeptView.of(frame))
    writer.close()
    return file.getvalue()


def opened(data):
    return BaselineFile(io.BytesIO(data), Path("good.baseline"))


def baseline_of(*runs, ignored=()):
    return Baseline([opened(baseline_bytes(*runs))], ignored)


@dataclass
class Result:
    findings: list
    coverage: float


def compare(frames, baseline, profile=None):
    detector = BaselineDetector(profile or Profile(), baseline, shipped_stage().backbone)
    locator, found = Locator(baseline), []
    for frame in frames:
        found += detector.feed(Sample(frame, frame.time_ns, match=locator.see(View.of(frame))))
    latest = {each.key: each for each in [*found, *detector.finish()]}
    assert not any(each.ongoing for each in latest.values())
    return Result(list(latest.values()), detector.coverage)
