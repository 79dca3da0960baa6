"""Before-and-after screenshots from the same footage, cropped, scaled and compressed apart."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.builds.footage import Builds
from benchmarks.builds.masks import MASKS_PER_S, MIN_AREA
from benchmarks.builds.trials import is_on, scan_against
from glitchwatch.capture.files.video import Video
from glitchwatch.core.box import Box
from glitchwatch.core.frame import NS_PER_S
from glitchwatch.core.kinds import REGRESSION
from glitchwatch.runs.model import LoadedModel

CHANGED, SAME_MOMENT, LATER = "changed", "good, at the same moment", "good, 0.2 s apart"
SEVERAL = "changed, more than one"

_EACH = 3  # moments of each changed build
_MAX_CROP = 0.06  # of each side


def measure_screenshots(model: LoadedModel, builds: Builds) -> Counter[tuple[str, bool]]:
    """For each sort of pair, how many had a regression: on the change, if there was one."""
    rng, counts = np.random.default_rng(0), Counter[tuple[str, bool]]()
    good = _read(builds.good[0].video.with_name("mask-reference.mp4"))
    for run in builds.changed:
        masks, changed = run.read_masks(), _read(run.video)
        visible = np.flatnonzero(masks.areas[:-1] >= MIN_AREA)
        for n in visible[np.linspace(0, len(visible) - 1, _EACH + 2)[1:-1].astype(int)]:
            before = _roughened(good[n], rng)
            boxes = _regressions(model, changed[n], before)
            counts[CHANGED, any(is_on(box, masks.cells[n]) for box in boxes)] += 1
            counts[SEVERAL, len(boxes) > 1] += 1
            counts[SAME_MOMENT, bool(_regressions(model, good[n], before))] += 1
            counts[LATER, bool(_regressions(model, good[n + 1], before))] += 1
    return counts


def _read(path: Path) -> list[Any]:
    with Video(path) as video:
        return [frame.rgb()[..., ::-1] for frame in video.frames(NS_PER_S // MASKS_PER_S)]


def _roughened(picture: Any, rng: np.random.Generator) -> Any:
    left, top, right, bottom = rng.uniform(0, _MAX_CROP, 4)
    part = picture[Box(left, top, 1 - right, 1 - bottom).slices(*picture.shape[:2])]
    scale = rng.uniform(0.75, 1.5)
    return cv2.resize(part, None, fx=scale, fy=scale)


def _regressions(model: LoadedModel, new: Any, before: Any) -> list[Box]:
    with tempfile.TemporaryDirectory() as folder:
        after_path, before_path = Path(folder, "after.png"), Path(folder, "before.jpg")
        cv2.imwrite(str(after_path), new)
        cv2.imwrite(str(before_path), before, [cv2.IMWRITE_JPEG_QUALITY, 80])
        result = scan_against(model, after_path, [before_path], Path(folder, "out"))
    return [Box(*each["box"]) for each in result.incidents if each["kind"] == REGRESSION]
