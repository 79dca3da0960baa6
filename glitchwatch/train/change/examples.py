"""Turns one take into examples for both networks."""

import zlib
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from glitchwatch.capture.files.search import Video
from glitchwatch.core.frame import NS_PER_S, Frame, Pixels
from glitchwatch.corpus.manifest import HELD_OUT_FAULTS
from glitchwatch.corpus.takes import Take
from glitchwatch.detectors.change.planes import Measured, Measurer
from glitchwatch.detectors.change.window import REACH, TICK_NS, window_of
from glitchwatch.motion.change import Change, Changes
from glitchwatch.motion.flow import Motion
from glitchwatch.motion.view import FINE, View
from glitchwatch.train.change import glitches, lookalikes
from glitchwatch.train.change.camera import Camera
from glitchwatch.train.change.scenes import FRAMES, LEAD, Label, Scene
from glitchwatch.train.heads.bank import Arrays

PICTURE = 320, 180  # what the backbone sees
MASK = 80, 36  # which pools to the cells of either network
PLAYED = "played"  # the name of an example that is as it was recorded

_HELD = 5 * FRAMES  # so that a scene can run at five times the speed
_USUAL_SHARE = 0.12  # of the recorded changes are kept, besides the abrupt ones
_SURE_TWIN_FRAMES, _SURE_TWIN_AREA = 3, 0.03  # less is often the game's own motion
_JPEG_QUALITY = 90
MAKERS = {
    glitches.painted: 18,
    glitches.on_a_surface: 14,
    glitches.on_the_screen: 3,
    glitches.box: 3,
    glitches.blot: 1,
    glitches.flash: 5,
    glitches.flicker: 9,
    glitches.far_z_fighting: 2,
    lookalikes.as_played: 12,
    lookalikes.passing: 14,
    lookalikes.staying: 10,
    lookalikes.rushing: 3,
    lookalikes.torn: 2,
    lookalikes.bursting: 4,
    lookalikes.next_screen: 8,
    lookalikes.inset: 1,
    lookalikes.gauge: 1,
    lookalikes.rough_wall: 1,
    lookalikes.passing_by: 1,
    lookalikes.wipe: 2,
}
_CUT_SHARE = 0.08
_PACES = 0.76, 0.08, 0.08, 0.08


class Examples:
    def __init__(self, seed: str) -> None:
        self._rng, self._motion = np.random.default_rng(zlib.crc32(seed.encode())), Motion()
        self._rows: defaultdict[str, list[Any]] = defaultdict(list)
        self._jpegs: list[Any] = []

    def of_take(
        self, video: Path, take: Take, others: Sequence[Pixels], scenes_per_s: float
    ) -> Arrays:
        """`others` are pictures of other games."""
        twins = defaultdict(list)
        for twin in take.twins:
            is_sure = twin.frames >= _SURE_TWIN_FRAMES or twin.area >= _SURE_TWIN_AREA
            if is_sure and twin.name not in HELD_OUT_FAULTS:
                twins[twin.frame - LEAD + FRAMES - 1].append(twin)
        held: deque[Pixels] = deque(maxlen=_HELD)
        for frame, is_moving in self._played(video):
            held.append(frame.pixels)
            due = self._rng.poisson(scenes_per_s * TICK_NS / NS_PER_S * (1 if is_moving else 0.15))
            if len(held) < _HELD or not (due or twins[frame.sequence]):
                continue
            other: Any = cv2.resize(others[int(self._rng.integers(len(others)))], frame.size)
            for twin in twins[frame.sequence]:
                clean, folder = [*held][-FRAMES:], video.with_suffix("")
                for scene in glitches.of_twin(self._rng, clean, twin, folder, other):
                    self._add(scene)
            for _ in range(due):
                self._add(_any_scene(self._rng, [*held], other))
        arrays = {name: np.array(rows) for name, rows in self._rows.items()}
        ends = np.cumsum([0, *map(len, self._jpegs)])
        return arrays and {**arrays, "jpegs": np.concatenate(self._jpegs), "jpeg_ends": ends}

    def _played(self, video: Path) -> Iterator[tuple[Frame, bool]]:
        """Keeps its changes on the way: the more abrupt, the likelier."""
        recent: deque[Measured] = deque(maxlen=2 * REACH + 1)
        waiting: deque[Change] = deque()
        with Video(video) as opened:
            frames, measurer = opened.frames(), Measurer()
            changes = Changes(View.of(next(frames)), self._motion)
            for frame in frames:
                if change := changes.to(View.of(frame), watched=True):
                    recent.append(measurer.measure(change))
                    waiting.append(change)
                    if len(waiting) > REACH:
                        self._perhaps_keep(waiting.popleft(), recent[-REACH - 1], recent)
                yield frame, change is not None

    def _perhaps_keep(self, change: Change, own: Measured, recent: Sequence[Measured]) -> None:
        calmest = np.minimum.reduce([each.activity[..., 0] for each in recent])
        abrupt = cv2.subtract(own.activity[..., 0], calmest).astype(float)
        if self._rng.random() < _USUAL_SHARE + ((abrupt**2).mean() / 1500) ** 2:
            frames = change.previous.frame, change.view.frame
            pictures = [
                cv2.resize(each.pixels, PICTURE, interpolation=cv2.INTER_AREA) for each in frames
            ]
            self._keep(PLAYED, own, recent, Label.CLEAN, None, pictures)

    def _add(self, scene: Scene | None) -> None:
        if scene is None:
            return
        camera = Camera(self._rng, scene.pictures[0])
        lessons = {}
        for at, (label, mask) in scene.lessons.items():
            seen = None if mask is None else camera.framed(mask, MASK)
            if seen is None or seen.mean() >= 255 * scene.least_area:
                lessons[at] = label, seen
        if all(label is Label.CLEAN for label, _ in lessons.values()) and scene.least_area:
            return
        measured = self._measured(scene.pictures[: max(lessons) + REACH + 1], camera)
        for at, (label, mask) in lessons.items():
            if at in measured:
                pictures = [camera.filmed(scene.pictures[n], PICTURE) for n in (at - 1, at)]
                self._keep(scene.name, measured[at], [*measured.values()], label, mask, pictures)

    def _measured(self, pictures: Sequence[Pixels], camera: Camera) -> dict[int, Measured]:
        period_ns = round(
            TICK_NS
            * self._rng.choice([1, 0.5, 1.25, 2, 3, 6], p=[0.74, 0.1, 0.05, 0.05, 0.03, 0.03])
        )
        first, *views = (
            View.of(Frame(camera.filmed(picture, FINE, sampled=True), at * period_ns, at))
            for at, picture in enumerate(pictures)
        )
        changes, measurer = Changes(first, self._motion), Measurer()
        found = (changes.to(view, watched=True) for view in views)
        return {change.moment.sequence: measurer.measure(change) for change in found if change}

    def _keep(
        self,
        name: str,
        own: Measured,
        around: Sequence[Measured],
        label: Label,
        mask: Any,
        pictures: Sequence[Any],
    ) -> None:
        self._rows["names"].append(name)
        self._rows["planes"].append(own.planes)
        self._rows["windows"].append(window_of(own, around))
        self._rows["labels"].append(label)
        self._rows["masks"].append(np.zeros(MASK[::-1], np.uint8) if mask is None else mask)
        both = cv2.vconcat(pictures)
        self._jpegs.append(cv2.imencode(".jpg", both, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1])


def pictures_of(examples: Arrays, row: int) -> list[Pixels]:
    """Before and after the change."""
    start, end = examples["jpeg_ends"][row : row + 2]
    return np.split(np.asarray(cv2.imdecode(examples["jpegs"][start:end], cv2.IMREAD_COLOR)), 2)


def _any_scene(rng: Generator, held: list[Pixels], other: Pixels) -> Scene | None:
    if rng.random() < _CUT_SHARE:
        later = held[rng.integers(LEAD + 8, len(held) - LEAD) :][:LEAD]
        if rng.random() < 0.6:
            later = [other] if rng.random() < 0.5 else [np.asarray(cv2.flip(p, 1)) for p in later]
        return lookalikes.cut(held, later)
    shares = np.array([*MAKERS.values()])
    make = [*MAKERS][rng.choice(len(shares), p=shares / shares.sum())]
    return make(rng, _any_pace(rng, held), other)


def _any_pace(rng: Generator, held: list[Pixels]) -> list[Pixels]:
    """Play at one of several speeds, at rest, in fits and starts, or with the camera whirling."""
    way = rng.choice(len(_PACES), p=_PACES)
    steps = [
        np.full(FRAMES, rng.choice([1, 1, 1, 1, 2, 3, 5])),
        np.zeros(FRAMES, int),
        rng.choice([0, 1, 1, 1, 2, 12], FRAMES),
        np.ones(FRAMES, int),
    ][way]
    clean = [
        held[at]
        for at in (-1 - np.cumsum(steps).clip(max=len(held) - 1))[:: rng.choice([1, -1, -1])]
    ]
    if way < len(_PACES) - 1:
        return clean
    axis = int(rng.random() < 0.75)
    speeds = rng.uniform(0.02, 0.25) * (rng.random(FRAMES) < rng.choice([0.3, 1, 1]))
    shifts = np.cumsum(speeds * held[0].shape[axis]).astype(int)
    return [np.roll(picture, shift, axis) for picture, shift in zip(clean, shifts, strict=True)]
