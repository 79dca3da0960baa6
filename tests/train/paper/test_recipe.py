import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import PAPER_KINDS
from glitchwatch.corpus.manifest import Corpus, Game, Still, read_rgb, write_picture
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.train.paper import dataset, stages, train_paper
from glitchwatch.train.paper.pairings import TABLE_2, Pairing

GAMES = {"a1": "train", "a2": "train", "a3": "train", "b1": "validation", "b2": "validation"}


def make_game(root, name, split, count):
    """Crops of a real frame."""
    frame = read_rgb(Path(__file__).parents[2] / "data" / "freedoom-0.webp")
    rng = np.random.default_rng(list(name.encode()))
    stills = []
    for index in range(count):
        top, left = rng.integers(0, (288, 512))
        crop = np.clip(frame[top : top + 72, left : left + 128] * 1.5 + 50, 0, 255).astype(np.uint8)
        stills.append(Still(write_picture(root / name / f"{index}.png", crop), "s", index))
    return Game(name, split, tuple(stills))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    root = tmp_path_factory.mktemp("corpus")
    games = [make_game(root, name, split, 40) for name, split in GAMES.items()]
    return Corpus(root, (*games, make_game(root, "c1", "test", 10)))


@pytest.fixture(scope="module")
def trained(corpus, tmp_path_factory):
    work = tmp_path_factory.mktemp("work")
    train_paper(corpus, work / "model.onnx", work)
    return work


@pytest.fixture
def work(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "work")


@pytest.fixture
def reads(monkeypatch):
    paths = []
    monkeypatch.setattr(dataset, "read_rgb", lambda path: paths.append(path) or read_rgb(path))
    return paths


def figures(work):
    return json.loads((work / "paper-figures.json").read_text())


def with_game(corpus, game):
    games = tuple(game if old.name == game.name else old for old in corpus.games)
    return dataclasses.replace(corpus, games=games)


def test_the_figures_are_balanced_and_describe_the_saved_file(corpus, trained):
    model, measured = Ensemble(trained / "model.onnx", Device.CPU), figures(trained)
    assert model.info.games == tuple(GAMES)
    assert {k: v["pairing"] for k, v in measured["specialists"].items()} == {
        kind: str(pairing) for kind, pairing in TABLE_2.items()
    }
    assert measured["specialists"]["triangulation"]["unseen"]["accuracy"]["value"] > 0.7
    for result in measured["ensemble"].values():
        rates = result["combiner"]
        assert rates["recall"]["total"] == rates["false_positive_rate"]["total"] > 0
    assert 15 <= measured["ensemble"]["seen"]["combiner"]["recall"]["total"] <= 20
    assert list(measured["ensemble"]["unseen"]["by_game"]) == ["c1"]
    samples = dataset.load_samples(corpus.split("test"), 1, 0, trained / "features", int)
    assert len(samples.kind) == 20
    predictions = model.examine([read_rgb(still.path) for still in corpus.split("test")[0].stills])
    alarms = measured["ensemble"]["unseen"]["combiner"]["false_positive_rate"]["count"]
    assert sum(prediction.score >= 0.5 for prediction in predictions) == alarms


def test_a_second_run_redoes_only_what_was_lost_and_gives_the_same_model(
    corpus, work, reads, capsys
):
    damaged = min((work / "features").iterdir())
    damaged.write_bytes(damaged.read_bytes()[:1000])
    train_paper(corpus, work / "again.onnx", work)
    assert len({path.parent for path in reads}) == 1
    assert (work / "again.onnx").read_bytes() == (work / "model.onnx").read_bytes()
    shown = capsys.readouterr()
    assert "OR logic" in shown.out
    assert "Fitting specialists" in shown.err


def test_the_test_games_have_no_say_in_the_model(corpus, work, tmp_path):
    other = dataclasses.replace(make_game(tmp_path, "other", "test", 3), name="c1")
    train_paper(with_game(corpus, other), work / "again.onnx", work)
    assert figures(work)["ensemble"]["unseen"]["combiner"]["recall"]["total"] <= 3
    assert (work / "again.onnx").read_bytes() == (work / "model.onnx").read_bytes()


def test_a_search_records_what_it_tried_and_saves_the_winner(corpus, work, monkeypatch):
    weak, strong = Pairing("picture", "LR", pca=True), Pairing("spectrum", "LR")
    monkeypatch.setattr(stages, "candidates", lambda kind: [weak, strong])
    train_paper(corpus, work / "searched.onnx", work, search=True)
    chosen = figures(work)["specialists"]["triangulation"]
    assert list(chosen["tried"]) == [str(weak), str(strong)]
    assert chosen["pairing"] == str(strong)
    assert Ensemble(work / "searched.onnx", Device.CPU).info.kinds == PAPER_KINDS


def test_another_seed_setting_still_or_front_end_is_not_mixed_in(tmp_path, reads, monkeypatch):
    game = make_game(tmp_path, "game", "train", 2)

    def recomputes(glitches=1, seed=0):
        reads.clear()
        dataset.load_samples([game], glitches, seed, tmp_path / "features", int)
        return bool(reads)

    assert [recomputes(), recomputes()] == [True, False]
    assert recomputes(seed=1)
    assert recomputes(glitches=2)
    write_picture(game.stills[0].path, read_rgb(game.stills[1].path))
    assert recomputes()
    inputs = dataset.model_inputs
    monkeypatch.setattr(dataset, "model_inputs", lambda picture: inputs(picture // 2))
    assert recomputes()


def test_a_still_is_never_on_both_sides_of_a_split(corpus, trained):
    samples = dataset.load_samples(corpus.split("validation"), 2, 0, trained / "features", int)
    quarters = samples.part(4)
    assert len(set(zip(samples.still, quarters, strict=True))) == 80
    assert np.bincount(quarters[~samples.glitched]).tolist() == [20] * 4


def test_too_few_games_are_named(corpus, tmp_path):
    with pytest.raises(GlitchwatchError, match=r"2 or more validation games.* has 1 \(b1\)"):
        train_paper(with_game(corpus, Game("b2", "validation")), tmp_path / "m.onnx", tmp_path)


def test_too_few_stills_are_refused(corpus, tmp_path):
    games = tuple(dataclasses.replace(game, stills=game.stills[:2]) for game in corpus.games)
    with pytest.raises(GlitchwatchError, match=r"train games \(a1, a2, a3\) give too few"):
        train_paper(Corpus(corpus.root, games), tmp_path / "m.onnx", tmp_path)


@pytest.mark.parametrize("content", [None, b"not a picture"])
def test_an_unreadable_still_is_named_and_the_old_model_kept(corpus, work, content):
    path, before = work / "broken.png", (work / "model.onnx").read_bytes()
    if content:
        path.write_bytes(content)
    broken = with_game(corpus, Game("c1", "test", (Still(path, "s", 0),)))
    with pytest.raises(GlitchwatchError, match=r"Cannot read .*broken\.png"):
        train_paper(broken, work / "model.onnx", work)
    assert (work / "model.onnx").read_bytes() == before
