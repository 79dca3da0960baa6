import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.corpus.manifest import FAULT_KINDS, load_corpus, read_mask, read_rgb
from glitchwatch.corpus.update import add_to_game
from tests.corpus.small import small_corpus


@pytest.fixture
def corpus(tmp_path, game_frames):
    return small_corpus(tmp_path / "corpus", game_frames, {"a": "train", "b": "test"}, stills=1)


def test_a_corpus_can_be_moved(corpus, tmp_path, game_frames):
    moved = load_corpus(shutil.move(corpus.root, tmp_path / "élsewhere"))
    [game] = moved.split("train")
    assert np.array_equal(read_rgb(game.stills[0].path), game_frames[0])
    assert read_mask(game.faults[0].mask).mean() == game.faults[0].area


def test_every_fault_shows_as_a_known_kind():
    assert set(FAULT_KINDS.values()) <= set(SINGLE_FRAME_KINDS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "Upgrade"),
        ({"format": "one"}, "damaged"),
        ({"games": [{"name": "a"}]}, "damaged"),
        ({"games": [{"name": "a", "split": "dev", "stills": [], "faults": []}]}, "unknown split"),
        ({"games": [{"name": "../a", "split": "test", "stills": [], "faults": []}]}, "name"),
        ({"pictures": ["../secret.png"]}, "outside"),
        ({"pictures": ["/secret.png"]}, "outside"),
        ({"pictures": ["C:\\secret.png"]}, "outside"),
    ],
)
def test_a_bad_manifest_is_refused(corpus, change, message):
    path = corpus.root / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(GlitchwatchError, match=message):
        load_corpus(corpus.root)


def test_a_folder_without_a_manifest_is_refused(tmp_path):
    with pytest.raises(GlitchwatchError, match="not a corpus"):
        load_corpus(tmp_path)


@pytest.mark.parametrize("kept_bytes", [None, 0, 5000])
def test_an_unreadable_picture_is_refused_by_name(corpus, kept_bytes):
    path = corpus.games[0].stills[0].path
    if kept_bytes is None:
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:kept_bytes])
    with pytest.raises(GlitchwatchError, match=path.name):
        read_rgb(path)


def test_new_games_fill_every_split_and_never_move(tmp_path):
    splits = [add_to_game(tmp_path, f"game{i}", None).split for i in range(10)]
    assert splits[:3] == ["train", "validation", "test"]
    assert [splits.count(name) for name in ("train", "validation", "test")] == [6, 2, 2]
    assert [add_to_game(tmp_path, f"GAME{i}", None).split for i in range(10)] == splits
    with pytest.raises(GlitchwatchError, match="already in the train split"):
        add_to_game(tmp_path, "game0", "test")


def test_additions_at_the_same_time_are_all_kept(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: add_to_game(tmp_path, f"game{i}", "train"), range(24)))
    assert len(load_corpus(tmp_path).games) == 24
