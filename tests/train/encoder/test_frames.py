import itertools

import av
import numpy as np
import pytest
from rich.progress import Progress

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.takes import FPS, Take
from glitchwatch.train.encoder.frames import load_frames
from glitchwatch.train.encoder.scenes import Shot, find_games, hold_back
from glitchwatch.train.encoder.views import Views
from glitchwatch.train.encoder.workspace import fingerprint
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
def test_the_end_of_a_lone_scene_is_held_back_in_the_order_of_its_numbers(tmp_path, pattern):
    names = numbered(pattern, 120)
    lay_out(tmp_path, {"Among Us": [*names, "notes.txt", "a.mp4"], "Terraria": names, "empty": []})
    games = find_games(tmp_path)
    training, held = hold_back(games["Among Us"])
    assert list(games) == ["Among Us", "Terraria"]
    assert [shot.path.name for shot in training] == names[:75]
    assert [shot.path.name for shot in held] == names[90:]


def test_whole_scenes_are_held_back_and_strays_are_only_trained_on(tmp_path):
    laps = [numbered(f"lap{lap}-{{}}.png", count) for lap, count in enumerate([30, 20, 9, 8])]
    names = [*itertools.chain(*laps), "menu.png"]
    training, held = hold_back(find_games(lay_out(tmp_path, {"a": names, "b": names}))["a"])
    assert [shot.path.name for shot in held] == laps[2] + laps[3]
    assert [shot.path.name for shot in training] == ["menu.png", *laps[0], *laps[1]]


def add_take(folder, number, levels, **fields):
    """Each frame is flat, at its level."""
    folder.mkdir(exist_ok=True)
    with av.open(folder / f"clean-{number}.mp4", "w") as file:
        stream = file.add_stream("libx264", FPS, width=64, height=36, options={"qp": "0"})
        for level in levels:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((36, 64, 3), level, "u1"))))
        file.mux(stream.encode())
    usual = {"split": "train", "duration_s": 1, "loading_s": 0, "pauses_s": (), "staged": False}
    take = Take(game=folder.name, scene=f"s{number}", **usual | fields)
    (folder / f"clean-{number}.json").write_text(take.model_dump_json())


def test_takes_give_their_play_and_nothing_else(tmp_path):
    for game in tmp_path / "a", tmp_path / "b":
        levels = [0] * 6 + [100] * 9 + [0] * 4 + [100] * 11
        add_take(game, 0, levels, loading_s=0.2, pauses_s=[(0.5, 0.6)])
        add_take(game, 1, [200] * 30)
        add_take(game, 2, [0] * 30, staged=True)
        lay_out(game, {"clean-0": ["0000-0.jpg", "0000-0-mask.png"]})
    add_take(tmp_path / "t", 0, [0] * 30, split="test")
    training, held = load_frames(find_games(tmp_path), 16, Progress(disable=True))
    for frames, count, level in (training, 20, 100), (held, 30, 200):
        assert frames.games.tolist() == [0] * count + [1] * count
        assert np.allclose(frames.pixels(np.arange(2 * count)), level, atol=3)

    add_take(tmp_path / "b", 1, [200] * 20)
    with pytest.raises(GlitchwatchError, match=r"clean-1\.mp4 is shorter"):
        load_frames(find_games(tmp_path), 16, Progress(disable=True))


def test_screenshots_count_beside_takes_and_a_game_with_neither_is_named(tmp_path):
    names, said = numbered("{}.png", 9), []
    folders = {"a": names, "b": [*names, "settings.json"], "c": names, "videos": ["lap.mp4"]}
    lay_out(tmp_path, folders | {"encoder": ["settings.json", "tsne-before.png"]})
    add_take(tmp_path / "a", 0, [0] * 30)
    add_take(tmp_path / "c", 0, [0] * 30, staged=True)
    games = find_games(tmp_path, say=said.append)
    sizes = {name: [len(scene) for scene in scenes] for name, scenes in games.items()}
    assert sizes == {"a": [9, 30], "b": [9], "c": [9]}
    assert [line.partition(":")[0] for line in said] == ["videos is left out"]


def test_a_last_scene_that_is_most_of_a_game_is_not_all_held_back(tmp_path):
    names = numbered("menu{}.png", 8) + numbered("race{}.png", 200)
    training, held = hold_back(find_games(lay_out(tmp_path, {"a": names, "b": names}))["a"])
    assert (len(training), len(held)) == (130, 52)


def test_a_run_does_not_resume_on_other_frames_of_the_same_videos(tmp_path):
    for game in "ab":
        add_take(tmp_path / game, 0, [0] * 30)
    before = fingerprint(find_games(tmp_path))
    add_take(tmp_path / "a", 0, [0] * 30)
    assert fingerprint(find_games(tmp_path)) == before
    add_take(tmp_path / "a", 0, [0] * 30, loading_s=0.2)
    assert fingerprint(find_games(tmp_path)) != before


def test_a_corpus_gives_the_stills_of_its_train_games_only(tmp_path):
    splits = {"a": "train", "b": "train", "c": "train", "v": "validation", "t": "test"}
    corpus = small_corpus(tmp_path, [np.zeros((8, 8, 3), np.uint8)], splits, stills=8)
    assert find_games(tmp_path)["a"] == [[Shot(still.path) for still in corpus.games[0].stills]]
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


def test_views_differ_and_change_colour_only_with_jitter(game_frames):
    def pairs(pictures, jitter):
        return Views(32, jitter).pairs(pictures, np.random.default_rng(0))

    views = pairs(np.stack(game_frames), jitter=False)
    assert ((views[::2] - views[1::2]).abs().mean((1, 2, 3)) > 1).all()
    flat = np.full((20, 48, 48, 3), (200, 40, 90), np.uint8)
    assert pairs(flat, jitter=False).mean((2, 3)).unique(dim=0).tolist() == [[200, 40, 90]]
    assert len(pairs(flat, jitter=True).mean((2, 3)).unique(dim=0)) > 20
