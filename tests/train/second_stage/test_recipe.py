import shutil

import numpy as np
import pytest

from glitchwatch.detectors import dinov2
from glitchwatch.detectors.still import second_stage
from glitchwatch.train.heads.bank import load_arrays
from glitchwatch.train.looks import _SURFACES
from glitchwatch.train.second_stage import recipe
from tests.train.change.test_recipe import add_take


def test_the_recipe_keeps_splits_apart_and_its_thresholds_travel(run, tmp_path, monkeypatch):
    def shipped_backbone(path):
        path.parent.mkdir(parents=True)
        shutil.copy(second_stage.SHIPPED / dinov2.FILE, path)

    monkeypatch.setattr(recipe, "export_backbone", shipped_backbone)
    takes, out = tmp_path / "takes", tmp_path / "made"
    command = "train", takes, "--recipe", "second-stage", "--out", out, "--effort", "0.002"
    add_take(takes, "own", "train", ["flat_material", "wrong_blend"])
    assert "validation games" in run(*command, code=2).err
    add_take(takes, "other", "validation", ["flat_material"])
    add_take(takes, "unseen", "test", ["flat_material"])
    assert "Validation games" in run(*command).err
    made, shipped = second_stage.SecondStage(out).fusion, second_stage.shipped_stage().fusion
    assert (made.first_stage, made.weight) == (shipped.first_stage, shipped.weight)
    shards = {path.name: load_arrays(path) for path in tmp_path.glob("made.work/*/examples/*")}
    assert shards.keys() == {"own-twins-0", "other-twins-0", "other-twins-0-painted"}
    names = set(shards["own-twins-0"]["names"])
    assert "flat_material" in names and "wrong_blend" not in names  # which is held out


@pytest.mark.parametrize("make", {make: 0 for _, make in _SURFACES}, ids=lambda make: make.__name__)
def test_each_look_changes_a_copy_of_the_picture(make, game_frames):
    clean, rng = game_frames[0].copy(), np.random.default_rng(1)
    broken = make(rng, game_frames[1])(clean)
    assert (broken.shape, broken.dtype) == (clean.shape, np.uint8)
    assert (broken != clean).any() and np.array_equal(clean, game_frames[0])
