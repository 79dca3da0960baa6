from collections import Counter
from pathlib import Path

import pytest

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import PAPER_KINDS, SINGLE_FRAME_KINDS
from glitchwatch.corpus.manifest import Corpus, Game, Still
from glitchwatch.evaluate.plan import FIRST_SEED, Settings, plan_corpus, plan_folders

ROOT = Path("corpus")


def game(name, count, split="test", scene="s"):
    stills = (Still(ROOT / name / f"{i}.png", scene or str(i), i * 0.8) for i in range(count))
    return Game(name, split, tuple(stills))


CORPUS = Corpus(ROOT, (game("a", 100), game("b", 3), game("c", 40), game("d", 9, "train")))


def frames(settings, frame_set, corpus=CORPUS):
    tasks = plan_corpus(corpus, settings)
    return [truth for task in tasks for truth in task.frames if truth.set == frame_set]


@pytest.mark.parametrize(
    ("preset", "kinds"), [("paper", PAPER_KINDS), ("wide", SINGLE_FRAME_KINDS)]
)
def test_paintings_are_spread_evenly_and_have_seeds_of_their_own(preset, kinds):
    painted = frames(Settings(preset=preset, per_kind=7), "painted")
    assert Counter(truth.kind for truth in painted) == dict.fromkeys(kinds, 7)
    assert set(Counter((truth.kind, truth.game) for truth in painted).values()) == {2, 3}
    per_game = Counter(truth.game for truth in painted).values()
    assert max(per_game) - min(per_game) <= 2
    seeds = {truth.seed for truth in painted}
    assert len(seeds) == len(painted)
    assert FIRST_SEED <= min(seeds) < max(seeds) < 2**53


def test_clean_stills_are_spread_evenly_and_each_file_is_one_task():
    settings = Settings(max_clean=23, per_kind=3)
    assert Counter(truth.game for truth in frames(settings, "clean")) == {"a": 10, "b": 3, "c": 10}
    files = [task.file for task in plan_corpus(CORPUS, settings)]
    assert len(files) == len(set(files)) == 23


def test_the_seed_changes_the_frames_and_another_split_does_not():
    alone = frames(Settings(), "painted")
    both = frames(Settings(splits=("train", "test")), "painted")
    assert alone == [truth for truth in both if truth.split == "test"]
    assert not set(alone) & set(frames(Settings(seed=1), "painted"))


def test_only_stills_with_a_partner_are_torn():
    corpus = Corpus(ROOT, (game("video", 5), game("shots", 5, scene=None), game("empty", 0)))
    tasks = plan_corpus(corpus, Settings(per_kind=4))
    torn = [(task, truth) for task in tasks for truth in task.frames if truth.kind == "tearing"]
    assert [truth.game for _, truth in torn] == ["video"] * 4
    assert all(task.partner not in (None, task.file) for task, _ in torn)


def test_an_empty_split_is_refused_by_name():
    with pytest.raises(GlitchwatchError, match=r"validation split.*train, test"):
        plan_corpus(CORPUS, Settings(splits=("validation",)))


def test_a_folder_names_games_by_sub_folder_or_stem(tmp_path):
    for name in ["half-life-2.jpg", "solo.png", "doom/e1/x-1.png", "clip.mp4", "notes.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    games = [task.frames[0].game for task in plan_folders([tmp_path], [])]
    assert games == ["doom", "half-life", "solo"]
    with pytest.raises(GlitchwatchError, match="counted twice"):
        plan_folders([tmp_path], [tmp_path / "doom"])


def test_folders_of_one_name_stay_apart(tmp_path):
    folders = [tmp_path / "good/shots", tmp_path / "bad/shots"]
    for folder in folders:
        folder.mkdir(parents=True)
        (folder / "a.png").touch()
    assert len({task.frames[0].folder for task in plan_folders(folders[:1], folders[1:])}) == 2
