import subprocess

import cv2
import numpy as np
import pytest

from glitchwatch.capture.files.search import Video
from glitchwatch.corpus.takes import StoredTwin, Take
from glitchwatch.demo.game import FOOTAGE
from glitchwatch.detectors.change.model import ChangeModel
from glitchwatch.train.change.recipe import LIMITS
from glitchwatch.train.change.scenes import Label
from glitchwatch.train.heads.bank import load_arrays

TWIN_FRAME = 100


def add_take(folder, game, split, faults=(), staged=False):
    video = folder / game / "twins-0.mp4"
    video.with_suffix("").mkdir(parents=True)
    shrink = ["-t", "4", "-vf", "scale=320:180", "-preset", "ultrafast"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", FOOTAGE, *shrink, video], check=True)
    with Video(video) as opened:
        pictures = [frame.rgb()[..., ::-1].copy() for frame in opened.frames()][TWIN_FRAME:]
    mask = cv2.rectangle(np.zeros((180, 320), np.uint8), (90, 50), (230, 130), 255, cv2.FILLED)
    for stem in faults:
        for index, picture in enumerate(pictures[:3]):
            picture[mask > 0] = 255, 0, 255
            cv2.imwrite(str(video.with_suffix("") / f"{stem}-{index}.jpg"), picture)
            cv2.imwrite(str(video.with_suffix("") / f"{stem}-{index}-mask.png"), mask)
    twins = [StoredTwin(stem=n, name=n, frame=TWIN_FRAME, frames=3, area=0.2) for n in faults]
    facts = {"scene": "1", "duration_s": 4, "loading_s": 0, "pauses_s": (), "staged": staged}
    take = Take(game=game, split=split, twins=twins, **facts)
    video.with_suffix(".json").write_text(take.model_dump_json())


def test_the_recipe_learns_from_train_games_alone_and_resumes(run, tmp_path):
    takes, out = tmp_path / "takes", tmp_path / "made"
    add_take(takes, "own", "train", ["flat_material", "wrong_blend"])
    add_take(takes, "unseen", "test", ["flat_material"])
    command = "train", takes, "--recipe", "change", "--out", out, "--effort", "0.001"
    assert "gate: step" in run(*command).err
    assert ChangeModel(out).limits == LIMITS
    (shard,) = tmp_path.glob("made.work/*/examples/*")
    examples = load_arrays(shard)
    names = set(examples["names"][examples["labels"] == Label.ONSET])
    assert shard.name == "own-twins-0"
    assert "flat_material" in names and "wrong_blend" not in names  # which is held out
    assert "step" not in run(*command).err


@pytest.mark.parametrize("facts", [{"split": "validation"}, {"split": "train", "staged": True}])
def test_takes_that_are_not_for_training_are_refused(run, tmp_path, facts):
    add_take(tmp_path / "takes", "game", **facts)
    printed = run(
        "train", tmp_path / "takes", "--recipe", "change", "--out", tmp_path / "m", code=2
    )
    assert "no takes of train games" in printed.err
    assert not (tmp_path / "m").exists()
