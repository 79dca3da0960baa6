import shutil
from dataclasses import replace

import numpy as np
import pytest

from glitchwatch.corpus.manifest import save_corpus
from glitchwatch.detectors import dinov2
from glitchwatch.detectors.still import second_stage
from glitchwatch.train.heads.bank import load_arrays
from glitchwatch.train.looks import _SURFACES
from glitchwatch.train.second_stage import recipe
from tests.corpus.small import small_corpus


def test_the_recipe_keeps_splits_apart_and_its_thresholds_travel(
    run, tmp_path, monkeypatch, game_frames
):
    def shipped_backbone(path):
        path.parent.mkdir(parents=True)
        shutil.copy(second_stage.SHIPPED / dinov2.FILE, path)

    monkeypatch.setattr(recipe, "export_backbone", shipped_backbone)
    splits = {"one": "train", "two": "train", "other": "validation", "unseen": "test"}
    corpus, out = (
        small_corpus(tmp_path / "corpus", game_frames, splits, stills=2),
        tmp_path / "made",
    )
    shutil.rmtree(corpus.root / "games/unseen")
    one, *others = corpus.games
    unread = replace(one.faults[0], path=corpus.root / "gone.png", name="wrong_blend")
    games = replace(one, held_out=(unread,)), *others
    command = "train", corpus.root, "--recipe", "second-stage", "--out", out, "--effort", "0.002"
    save_corpus(replace(corpus, games=games[:2]))
    assert "1 or more validation games" in run(*command, code=2).err
    save_corpus(replace(corpus, games=games))
    assert "Validation games" in run(*command).err
    made, shipped = second_stage.SecondStage(out).fusion, second_stage.shipped_stage().fusion
    assert (made.first_stage, made.weight) == (shipped.first_stage, shipped.weight)
    learned = {path.name: load_arrays(path) for path in tmp_path.glob("made.work/*/examples/*")}
    assert learned.keys() == {"game-one-0", "game-two-0"}
    names = {name for shard in learned.values() for name in shard["names"]}
    assert "clean" in names and names & {"missing_texture", "outline"}
    assert "wrong_blend" not in names


@pytest.mark.parametrize("make", {make: 0 for _, make in _SURFACES}, ids=lambda make: make.__name__)
def test_each_look_changes_a_copy_of_the_picture(make, game_frames):
    clean, rng = game_frames[0].copy(), np.random.default_rng(1)
    broken = make(rng, game_frames[1])(clean)
    assert (broken.shape, broken.dtype) == (clean.shape, np.uint8)
    assert (broken != clean).any() and np.array_equal(clean, game_frames[0])
