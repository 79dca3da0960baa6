import json
import subprocess
import sys

import pytest
from PIL import Image

from glitchwatch.corpus.manifest import write_picture
from tests.evaluate.toys import picture, toy_corpus, toy_model


@pytest.fixture
def evaluate(tmp_path, monkeypatch, glitchwatch):
    """Runs the command in a folder that holds `corpus` and two toy models."""
    toy_corpus(tmp_path / "corpus")
    toy_model(tmp_path / "half.onnx", 0.5, ("gamma",))
    toy_model(tmp_path / "low.onnx", 0.1, ("gamma", "beta"))

    def run(arguments, plots=False):
        with monkeypatch.context() as patch:
            if not plots:
                patch.delitem(sys.modules, "glitchwatch.evaluate.plots", raising=False)
                patch.setitem(sys.modules, "matplotlib.axes", None)
            return glitchwatch("evaluate", "--out", "o", *arguments.split())

    return run


def stored(tmp_path):
    return json.loads((tmp_path / "o/evaluation.json").read_text())


def counts(rate):
    return rate["count"], rate["total"]


def test_two_models_get_the_figures_worked_out_by_hand(evaluate, tmp_path):
    code, table, _ = evaluate(
        "corpus --model half.onnx --model low.onnx --split test --split validation --per-kind 0"
    )
    assert code == 0
    half, low = (model["figures"]["corpus"] for model in stored(tmp_path)["models"])
    assert counts(half["unseen"]["clean_flagged"]) == (3, 8)
    assert half["unseen"]["worst_game"] == "beta"
    assert counts(half["seen"]["clean_flagged"]) == (0, 4)
    assert counts(low["unseen"]["clean_flagged"]) == (2, 4)
    assert counts(low["seen"]["clean_flagged"]) == (2, 8)
    faults = half["unseen"]["faults"]
    assert counts(faults["recall"]) == (3, 4)
    assert counts(faults["false_positive_rate"]) == (0, 1)
    assert counts(faults["right_kind"]) == counts(faults["box_on_mask"]) == (2, 3)
    assert counts(faults["box_on_local_mask"]) == (2, 3)
    assert counts(half["unseen"]["faults_of_any_area"]["recall"]) == (3, 5)
    assert counts(half["unseen"]["per_fault"]["black_texture"]["recall"]) == (1, 2)
    assert counts(low["unseen"]["faults"]["recall"]) == (4, 4)
    assert half["unseen"]["paper_kinds"]["balanced_accuracy"]["value"] is None
    lines = [" ".join(line.split()) for line in table.splitlines()]
    assert "flagged 0.375 [0.137, 0.694] 3/8 0.500 [0.150, 0.850] 2/4" in lines
    assert (tmp_path / "o/table.txt").read_text() == table


def test_workers_give_the_same_frames_and_every_file_is_written(evaluate, tmp_path):
    def frames():
        every = stored(tmp_path)["frames"]
        for frame in every:
            assert frame["by"]["half"].pop("cpu_ms") >= 0
        return every

    arguments = "corpus --model half.onnx --preset wide --per-kind 2 --height 180 --crf 23"
    assert evaluate(arguments, plots=True)[0] == 0
    alone = frames()
    for name in ["roc.png", "confusion-half.png", "misses-half.png", "false-alarms-half.png"]:
        assert Image.open(tmp_path / "o" / name).height > 300
    command = [sys.executable, "-m", "glitchwatch", "evaluate", "--jobs", "2", "--out", "o"]
    subprocess.run([*command, *arguments.split()], check=True, capture_output=True)
    assert frames() == alone
    painted = [frame for frame in alone if frame["set"] == "painted"]
    assert len(painted) + len(stored(tmp_path)["invisible"]) == 28
    assert len(painted) > 20
    assert {tuple(frame["size"]) for frame in alone} == {(320, 180)}


def test_folders_alone_are_counted_over_all_games_and_over_unseen_ones(evaluate, tmp_path):
    for name, red in [("gamma-1", 200), ("gamma-2", 0), ("new-1", 0), ("sub/x", 150), ("z", 0)]:
        write_picture(tmp_path / f"good/{name}.png", picture(red))
    for name, red in [("new-1", 255), ("new-2", 100)]:
        write_picture(tmp_path / f"$\\bad$/{name}.png", picture(red))
    code, out, _ = evaluate("--model half.onnx --clean good --glitched $\\bad$ --json", plots=True)
    assert code == 0
    folders = json.loads(out)["figures"]["folders"]
    assert counts(folders["good"]["flagged"]) == (2, 5)
    assert counts(folders["good"]["flagged_unseen"]) == (1, 3)
    assert counts(folders["$\\bad$"]["flagged"]) == (1, 2)
    assert folders["$\\bad$"]["auc"]["value"] == pytest.approx(0.8)


def test_without_matplotlib_only_the_plots_are_missing(evaluate, tmp_path):
    code, table, notes = evaluate("corpus --model half.onnx --per-kind 0 --max-faults 2")
    assert (code, "`train` extra" in notes, "3/8" in table) == (0, True, True)
    assert [frame["set"] for frame in stored(tmp_path)["frames"]].count("fault") == 2
    assert {path.stem for path in (tmp_path / "o").glob("*.png")} == {
        "misses-half",
        "false-alarms-half",
    }


def test_an_unreadable_file_is_named_and_the_rest_are_counted(evaluate, tmp_path):
    (tmp_path / "corpus/beta/3.png").write_text("not a picture")
    code, table, notes = evaluate("corpus --model half.onnx --per-kind 0")
    assert code == 2
    assert "3.png" in notes
    assert "2/7" in table
    assert len(stored(tmp_path)["unreadable"]) == 1


def test_models_of_one_name_stay_apart(evaluate, tmp_path):
    toy_model(tmp_path / "new/half.onnx", 0.9)
    evaluate("corpus --model half.onnx --model new/half.onnx --per-kind 0")
    models = stored(tmp_path)["models"]
    assert {m["label"]: m["info"]["threshold"] for m in models} == {"half": 0.5, "half-2": 0.9}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "nothing to evaluate"),
        ("nowhere", "not a corpus"),
        ("--clean nowhere", "not a folder"),
        ("--clean empty", "holds no pictures"),
        ("corpus --split train", "no game in its train split"),
        ("corpus --model nothing.onnx", "no model 'nothing.onnx'"),
        ("corpus --per-kind 0 --max-clean 0 --max-faults 0", "no frame to evaluate"),
        ("corpus --out low.onnx/inside", "Cannot write"),
        ("--clean strip --height 2160", "Crop it"),
    ],
)
def test_what_cannot_be_done_is_explained(evaluate, tmp_path, arguments, message):
    (tmp_path / "empty").mkdir()
    write_picture(tmp_path / "strip/a.png", picture()[:4])
    code, table, notes = evaluate(f"--model half.onnx {arguments}")
    assert (code, table) == (2, "")
    assert message in notes
