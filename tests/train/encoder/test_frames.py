import numpy as np
import pytest

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.train.encoder.frames import find_games, split_in_time
from glitchwatch.train.encoder.views import Views
from tests.corpus.small import small_corpus


def lay_out(folder, games):
    for game, names in games.items():
        (folder / game).mkdir()
        for name in names:
            (folder / game / name).touch()
    return folder


def numbered(pattern, count):
    return [pattern.format(number) for number in range(count)]


@pytest.mark.parametrize("pattern", ["image_{}.png", "shot ({}).JPG", "{}.png", "t{}x7.png"])
def test_the_end_of_a_game_is_held_back_in_the_order_of_its_numbers(tmp_path, pattern):
    names = numbered(pattern, 120)
    lay_out(tmp_path, {"Among Us": [*names, "notes.txt", "a.mp4"], "Terraria": names, "empty": []})
    games = find_games(tmp_path)
    training, held = split_in_time(games["Among Us"])
    assert list(games) == ["Among Us", "Terraria"]
    assert [path.name for path in training] == names[:75]
    assert [path.name for path in held] == names[90:]


def test_each_scene_has_its_own_gap_and_strays_are_only_trained_on(tmp_path):
    names = [*numbered("lap1-{}.png", 16), *numbered("lap2-{}.png", 8), "menu.png"]
    training, held = split_in_time(find_games(lay_out(tmp_path, {"a": names, "b": names}))["a"])
    assert [path.stem for path in held] == [*numbered("lap1-{}", 16)[11:], "lap2-6", "lap2-7"]
    assert {"menu", "lap1-7", "lap2-4"} <= {path.stem for path in training}
    assert not {"lap1-8", "lap1-10", "lap2-5"} & {path.stem for path in training}


def test_a_corpus_gives_the_stills_of_its_train_games_only(tmp_path):
    splits = {"a": "train", "b": "train", "c": "train", "v": "validation", "t": "test"}
    corpus = small_corpus(tmp_path, [np.zeros((8, 8, 3), np.uint8)], splits, stills=8)
    assert find_games(tmp_path)["a"] == [[still.path for still in corpus.games[0].stills]]
    assert list(find_games(tmp_path)) == ["a", "b", "c"]
    assert list(find_games(tmp_path, ["c", "a"])) == ["a", "c"]
    with pytest.raises(GlitchwatchError, match=r"no game 't' to train on\. Choose from a, b, c"):
        find_games(tmp_path, ["a", "t"])


@pytest.mark.parametrize(
    ("counts", "said"),
    [({}, "has none"), ({"a": 9}, "two or more games, and has a"), ({"a": 9, "b": 7}, "b has 7")],
)
def test_too_little_is_refused_by_name(tmp_path, counts, said):
    lay_out(tmp_path, {game: numbered("{}.png", count) for game, count in counts.items()})
    with pytest.raises(GlitchwatchError, match=said):
        find_games(tmp_path)


@pytest.mark.parametrize("windows", [False, True])
def test_views_differ_and_change_colour_only_with_jitter(game_frames, windows):
    def pairs(pictures, jitter):
        return Views(32, jitter, windows).pairs(pictures, np.random.default_rng(0))

    first, second = pairs(np.stack(game_frames), jitter=False).unbind(1)
    assert ((first - second).abs().mean((1, 2, 3)) > 1).all()
    flat = np.full((20, 48, 48, 3), (200, 40, 90), np.uint8)
    assert pairs(flat, jitter=False).mean((3, 4)).flatten(0, 1).unique(dim=0).tolist() == [
        [200, 40, 90]
    ]
    assert len(pairs(flat, jitter=True).mean((3, 4)).flatten(0, 1).unique(dim=0)) > 20
