"""What the shipped models call a change that the first stage is unsure of."""

import json

import av
import numpy as np
import pytest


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
    with av.open(video := tmp_path / "wall.mkv", "w") as file:
        stream = file.add_stream("libx264rgb", 30, width=640, height=360, options={"qp": "0"})
        stream.pix_fmt = "rgb24"
        for number in range(75):
            picture = wall(shift + number)
            if 30 <= number < 60:
                picture[120:240, 214:427] = 255, 0, 255
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        file.mux(stream.encode())
    printed = run("scan", video, "--no-save", "--json", "--device", "cpu", code=1)
    assert [each["kind"] for each in json.loads(printed.out)["incidents"]] == ["missing_texture"]
