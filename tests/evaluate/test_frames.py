import numpy as np

from glitchwatch.corpus.manifest import write_picture
from glitchwatch.corpus.samples import fit_height, through_h264
from glitchwatch.evaluate.frames import read_source, samples
from glitchwatch.evaluate.plan import FIRST_SEED, Settings, Task
from glitchwatch.evaluate.records import FrameSet, Truth
from glitchwatch.glitchify import paint


def painting(kind, seed=FIRST_SEED):
    return Truth(FrameSet.PAINTED, "game", "a.png", kind=kind, seed=seed)


def made(task, settings):
    return list(samples(task, read_source(task, settings), settings))


def test_both_classes_are_rescaled_before_painting_and_compressed_after(tmp_path, game_frames):
    file = write_picture(tmp_path / "a.png", game_frames[0])
    task = Task(file, (painting("discoloration"), Truth(FrameSet.CLEAN, "game", "a.png")))
    painted, clean = made(task, Settings(height=288, crf=23))
    small = fit_height(game_frames[0], 288)
    again = paint(small, "discoloration", painted.truth.seed, preset="paper")
    assert np.array_equal(clean.pixels, through_h264(small, 23))
    assert np.array_equal(painted.pixels, through_h264(again.pixels, 23))
    assert painted.truth.area == again.mask.mean() > 0


def test_a_tear_takes_its_pixels_from_the_partner_of_any_size(tmp_path):
    file = write_picture(tmp_path / "a.png", np.full((180, 320, 3), 20, np.uint8))
    partner = write_picture(tmp_path / "b.png", np.full((100, 100, 3), 220, np.uint8))
    (torn,) = made(Task(file, (painting("tearing"),), partner=partner), Settings())
    assert set(np.unique(torn.pixels)) == {20, 220}


def test_a_change_that_cannot_be_seen_is_never_a_sample(tmp_path):
    file = write_picture(tmp_path / "a.png", np.full((180, 320, 3), 90, np.uint8))
    assert made(Task(file, (painting("stuttering"),)), Settings()) == [painting("stuttering")]


def test_an_invisible_draw_is_drawn_again(tmp_path):
    still = np.zeros((180, 320, 3), np.uint8)
    still[:, :100] = 255  # dark shapes show only here
    shows = {seed: paint(still, "shapes", seed, preset="paper").visible for seed in range(40)}
    seed = next(seed for seed in range(39) if not shows[seed] and shows[seed + 1])
    task = Task(write_picture(tmp_path / "a.png", still), (painting("shapes", seed),))
    (sample,) = made(task, Settings())
    assert sample.truth.seed == seed + 1
