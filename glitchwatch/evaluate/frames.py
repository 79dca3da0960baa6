"""Makes a task's frames, one at a time: rescale, paint, compress."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.capture.files.search import read_picture
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels
from glitchwatch.corpus.manifest import read_mask, read_rgb
from glitchwatch.corpus.samples import fit_height, through_h264
from glitchwatch.evaluate.plan import Settings, Task
from glitchwatch.evaluate.records import FrameSet, Truth
from glitchwatch.glitchify import paint

DRAWS = 12  # a kind that shows in none of these cannot show on this still
_MAX_SIDE = 16384  # the most that x264 takes


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    truth: Truth
    pixels: Pixels
    mask: NDArray[np.bool_] | None  # of the same aspect as the pixels, but of any size


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    """A task's files, decoded and rescaled."""

    pixels: Pixels
    mask: NDArray[np.bool_] | None
    partner: Pixels | None


def read_source(task: Task, settings: Settings) -> Source:
    picture = read_picture(task.file) if task.frames[0].folder else read_rgb(task.file)
    _check_size(task.file, picture, settings)
    if settings.height:
        picture = fit_height(picture, settings.height)
    partner = None
    if task.partner:
        partner = fit_height(read_rgb(task.partner), picture.shape[0])
        if partner.shape != picture.shape:
            partner = cast(Pixels, cv2.resize(partner, picture.shape[1::-1]))
    return Source(picture, read_mask(task.mask) if task.mask else None, partner)


def samples(task: Task, source: Source, settings: Settings) -> Iterator[Sample | Truth]:
    """A bare `Truth` stands for a painting that could not be made visible."""
    for truth in task.frames:
        sample: Sample | None = Sample(truth, source.pixels, source.mask)
        if truth.set is FrameSet.PAINTED:
            sample = _painted(truth, source, settings)
        if sample and settings.crf is not None:
            sample = replace(sample, pixels=through_h264(sample.pixels, settings.crf))
        yield sample or truth


def _painted(truth: Truth, source: Source, settings: Settings) -> Sample | None:
    assert truth.kind is not None and truth.seed is not None
    other = source.partner if truth.kind == "tearing" else None
    for seed in range(truth.seed, truth.seed + DRAWS):
        painted = paint(source.pixels, truth.kind, seed, preset=settings.preset, other=other)
        if painted.visible:
            area = int(np.count_nonzero(painted.mask)) / painted.mask.size
            return Sample(replace(truth, seed=seed, area=area), painted.pixels, painted.mask)
    return None


def _check_size(file: Path, picture: Pixels, settings: Settings) -> None:
    height, width = picture.shape[:2]
    longest = max(height, width) * (settings.height or height) / height
    if longest > _MAX_SIDE and (settings.height or settings.crf is not None):
        raise GlitchwatchError(
            f"{file} is {width}x{height}, and would have a side of over {_MAX_SIDE} pixels. "
            "Crop it, or leave out --height and --crf."
        )
