"""The command that makes the shipped likeness, on stored signatures of made-up bugs."""

import json

import pytest

from benchmarks.grouping import fit
from benchmarks.grouping.measure import group
from glitchwatch.issues import distance
from glitchwatch.issues.signature import signature_of
from tests.issues.runs import BLACK, CYAN, glitch
from tests.pipeline.scene import MAGENTA, picture

BUGS = {"missing-0": MAGENTA, "black-0": BLACK, "tinted-0": CYAN}


def showings(views):
    scenes = [picture(view) + 3 * view for view in views]
    return [
        (bug, signature_of(glitch(colour, scene=scene)))
        for scene in scenes
        for bug, colour in BUGS.items()
    ]


def run_fit(monkeypatch, folder, *games):
    words = [str(folder), *games, "--cached", "--out", str(folder / "likeness.json")]
    monkeypatch.setattr("sys.argv", ["fit", *words])
    fit.main()
    return distance.Fit.model_validate_json((folder / "likeness.json").read_bytes())


def test_a_fit_tells_the_bugs_apart_in_new_views(tmp_path, monkeypatch):
    for game, views in {"neverball": (0, 4, 8), "xmoto": (2, 6, 10)}.items():
        (tmp_path / game).mkdir()
        stored = [(bug, each.model_dump()) for bug, each in showings(views)]
        (tmp_path / f"{game}.json").write_text(json.dumps([*stored, ("missed-0", None)]))
    fitted = run_fit(monkeypatch, tmp_path, "xmoto", "neverball")
    monkeypatch.setattr(distance, "shipped_fit", lambda: fitted)
    assert fitted.games == ["neverball", "xmoto"]
    assert group([each for _, each in showings((3, 7))])[0] == ["0", "1", "2"] * 2


def test_a_test_game_is_refused(tmp_path, monkeypatch, capsys):
    with pytest.raises(SystemExit):
        run_fit(monkeypatch, tmp_path, "neverball", "wesnoth")
    assert "train split" in capsys.readouterr().err
