import numpy as np
from PIL import Image

from glitchwatch.sdk.protocol import FrameMessage, PixelFormat
from tests.clips.made import decode
from tests.daemon.rig import running
from tests.pipeline.scene import frames


def test_flipped_and_padded_rows_give_the_same_clip_and_scores(tmp_path):
    with running(tmp_path) as rig:
        for name, bottom_up, padding in (("plain", False, 0), ("flipped", True, 13)):
            game = rig.sender(game=name)
            for frame in frames(0.6, [range(9, 18)]):
                pixels = frame.pixels.copy()
                pixels[:16, :16] = 255, 0, 0
                rows = (pixels[::-1] if bottom_up else pixels).reshape(len(pixels), -1)
                rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=0xEE)
                picture = *frame.size, rows.shape[1], PixelFormat.RGB, rows.tobytes(), bottom_up
                game.send(FrameMessage, *picture, sequence=frame.sequence, time_ns=frame.time_ns)
            game.sync()
        rig.stop()
    first, second = rig.saved()
    for name in ("kind", "score", "box", "specialists", "start_s", "end_s"):
        assert getattr(first.record, name) == getattr(second.record, name)
    stills = [np.array(Image.open(saved.folder / "frame.png")) for saved in (first, second)]
    clips = [[p for _, p in decode(saved.folder / "clip.mp4")] for saved in (first, second)]
    assert np.array_equal(*stills) and np.array_equal(*clips)
    assert np.allclose(clips[0][0][4, 4], (255, 0, 0), atol=20)
