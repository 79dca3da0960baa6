"""What the shipped models call a change that the first stage is unsure of."""

import json

import numpy as np
import pytest

from tests.glitchify.test_command import write_video


def wall(shift):
    """Red bricks, which the first stage half takes for a discoloration."""
    y, x = np.indices((360, 640))
    along = x + shift + y // 24 % 2 * 24
    shade = (along // 48 * 7 + y // 24 * 13) % 5 * 8
    is_mortar = (along % 48 < 3) | (y % 24 < 3)
    bricks = np.add((136, 72, 48), shade[..., None])
    return np.where(is_mortar[..., None], (138, 134, 124), bricks).astype(np.uint8)


@pytest.mark.parametrize("shift", [89, 92])
def test_a_magenta_patch_on_a_red_wall_is_a_missing_texture(run, tmp_path, shift):
    pictures = [wall(shift + number) for number in range(75)]
    for picture in pictures[30:60]:
        picture[120:240, 214:427] = 255, 0, 255
    times_ms = [round(number * 1000 / 30) for number in range(75)]
    video = write_video(tmp_path / "wall.mkv", pictures, times_ms)
    printed = run("scan", video, "--no-save", "--json", "--device", "cpu", code=1)
    assert [each["kind"] for each in json.loads(printed.out)["incidents"]] == ["missing_texture"]
