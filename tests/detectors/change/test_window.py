import numpy as np
import pytest

from glitchwatch.core.frame import Frame
from glitchwatch.detectors.change.planes import ACTIVITY_PLANES, Measurer
from glitchwatch.detectors.change.window import REACH, window_of
from glitchwatch.motion.change import Changes
from glitchwatch.motion.flow import Motion
from glitchwatch.motion.view import View
from tests.pipeline.scene import MAGENTA, ns

RESIDUAL, SWING = 0, 1


def ticks_with(plane, picture, broken, fps=30):
    """The ticks, counted from frame 10, in which the middle of a panning picture was active."""
    pictures = [np.roll(picture, 3 * n, 1) for n in range(24)]
    for n in broken:
        pictures[n][100:260, 200:440] = MAGENTA
    first, *views = (View.of(Frame(p, ns(n / fps), n)) for n, p in enumerate(pictures))
    changes, measurer = Changes(first, Motion()), Measurer()
    measured = [measurer.measure(changes.to(view, watched=True)) for view in views]
    middle = window_of(measured[9], measured)[7:11, 13:19].reshape(
        -1, 2 * REACH + 1, ACTIVITY_PLANES
    )
    return (np.flatnonzero(middle[..., plane].mean(0) > 150) - REACH).tolist()


@pytest.mark.parametrize(
    ("broken", "fps", "unexplained", "swung_back"),
    [
        ([], 30, [], []),
        (range(10, 24), 30, [0], []),
        ([10], 30, [0, 1], [1]),
        ([10, 11], 30, [0, 2], [2]),
        ([10], 15, [0, 2], [2]),
        ([10], 144, [0, 1], [1]),
        ([10], 4, [0], []),
        (range(0, 24, 2), 30, [*range(-4, 5)], [*range(-4, 5)]),
        (range(0, 24, 2), 60, [*range(-4, 5)], [*range(-4, 5)]),
    ],
)
def test_the_window_tells_a_step_from_a_swing_at_any_rate(
    game_frames, broken, fps, unexplained, swung_back
):
    assert ticks_with(RESIDUAL, game_frames[0], broken, fps) == unexplained
    assert ticks_with(SWING, game_frames[0], broken, fps) == swung_back
