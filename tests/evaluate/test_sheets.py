import io

import numpy as np
from PIL import Image

from glitchwatch.core.box import Box
from glitchwatch.evaluate.records import FrameSet, Record, Truth, Verdict
from glitchwatch.evaluate.sheets import Sheet, thumbnail

BLACK = thumbnail(np.zeros((360, 640, 3), np.uint8))


def record(kind, score):
    truth = Truth(FrameSet.PAINTED if kind else FrameSet.CLEAN, "game", "a.png", kind=kind)
    verdict = Verdict(score >= 0.5, score, "shapes", Box(0.5, 0.5, 0.9, 0.9), None, {}, 1.0)
    return Record(truth, (640, 360), Box(0.1, 0.1, 0.3, 0.3) if kind else None, {"m": verdict})


def test_the_worst_come_first_and_one_kind_cannot_fill_the_sheet():
    misses, alarms = Sheet("m", misses=True), Sheet("m", misses=False)
    offered = [record("tearing", score / 1000) for score in range(50, 0, -1)]
    offered += [record("shapes", 0.4), record("shapes", 0.9)]
    offered += [record(None, score) for score in (0.6, 0.1, 0.8)]
    for each in offered:
        misses.offer(each, BLACK)
        alarms.offer(each, BLACK)
    shown = [[each.verdicts["m"].score for each in sheet.worst()] for sheet in (misses, alarms)]
    assert shown == [[*(score / 1000 for score in range(1, 24)), 0.4], [0.8, 0.6]]


def test_a_tile_shows_the_glitchs_bounds_and_the_models_box():
    sheet = Sheet("m", misses=True)
    sheet.offer(record("shapes", 0.1), BLACK)
    red, _, blue = np.array(Image.open(io.BytesIO(sheet.png()))).astype(int).transpose(2, 0, 1)
    assert abs(np.ptp(np.nonzero(blue - red > 150)[1]) - 0.2 * 480) < 3
    assert abs(np.ptp(np.nonzero(red - blue > 150)[1]) - 0.4 * 480) < 3
