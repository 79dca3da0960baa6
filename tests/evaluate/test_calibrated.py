import json
from pathlib import Path

import numpy as np
import pytest

from glitchwatch.corpus.manifest import (
    Corpus,
    Fault,
    Game,
    Still,
    load_corpus,
    save_corpus,
    write_picture,
)
from glitchwatch.evaluate.calibration.trials import Form, trials
from tests.cli.conftest import glitchwatch  # noqa: F401
from tests.detectors.seeing_model import LEFT, LIME, MAGENTA, scene, write_seeing_model


def test_nothing_tested_is_calibrated_on_or_near_what_is():
    stills = tuple(Still(Path(f"{s}-{n}"), s, n * 0.8) for s in ("s1", "s10") for n in range(30))
    faults = tuple(Fault(Path(f"{s}-x"), Path(s), Path(), "x", "x", 1) for s in ("s1", "s10"))
    planned = list(trials(Game("g", "test", stills, faults[:1], faults[1:])))
    for form in Form:
        own = [trial for trial in planned if trial.form is form]
        assert sorted(s.path for t in own for s in t.stills) == sorted(s.path for s in stills)
        assert tuple(fault for trial in own for fault in trial.faults) == faults
    for trial in planned:
        gaps = [
            abs(a.time_s - b.time_s)
            for a in trial.calibration
            for b in trial.stills
            if a.scene == b.scene
        ]
        assert not gaps if trial.form is Form.NEW_SCENES else min(gaps) >= 3
        for fault in trial.faults:
            last = [still for still in stills if still.scene == fault.clean.name][-1]
            assert last in trial.stills


@pytest.fixture
def evaluate(tmp_path, glitchwatch):  # noqa: F811
    def saved(name, pixels):
        return write_picture(tmp_path / "corpus" / f"{name}.png", pixels)

    def fault(name, colour, area):
        files = saved(f"s0-{name}", scene(77, (colour, LEFT))), saved("s0-clean", scene(77))
        return Fault(*files, saved("mask", np.ones((9, 16), bool)), name, "anomaly", area)

    stills = tuple(Still(saved(f"{n}", scene(n)), f"s{n // 6}", 4.0 * n) for n in range(12))
    faults = fault("magenta", MAGENTA, 0.1), fault("small", MAGENTA, 0.01)
    game = Game("g", "test", stills, faults, (fault("lime", LIME, 0.1),))
    save_corpus(Corpus(tmp_path / "corpus", (game,)))
    assert load_corpus(tmp_path / "corpus").games == (game,)
    write_seeing_model(tmp_path / "m.onnx")
    return lambda flags: glitchwatch(*f"evaluate corpus --model m.onnx --out o {flags}".split())


def test_both_forms_count_clean_frames_faults_and_held_out_faults(evaluate, tmp_path):
    code, table, _ = evaluate("--calibrate")
    assert (code, "NEW SCENES" in table, "SAME SCENES" in table) == (0, True, True)
    stored = json.loads((tmp_path / "o/calibration-m.json").read_text())
    for form in Form:
        counts = {
            name: [(rates[key]["count"], rates[key]["total"]) for key in ("before", "flagged")]
            for name, rates in stored["figures"][form].items()
            if not name.startswith("per_")
        }
        assert counts == {
            "clean": [(0, 13), (0, 13)],
            "faults": [(1, 1), (1, 1)],
            "held_out": [(0, 1), (0, 1)],
        }


def test_a_flag_that_would_be_passed_over_is_refused(evaluate):
    code, _, errors = evaluate("--calibrate --crf 23")
    assert (code, "--crf cannot go with --calibrate" in errors) == (2, True)


def test_a_profile_applies_and_held_out_faults_stay_out_of_a_plain_run(
    evaluate, tmp_path, monkeypatch
):
    monkeypatch.setattr("glitchwatch.evaluate.run.save_plots", lambda *_: True)
    (tmp_path / "p.toml").write_text("kinds.missing_texture = false")
    _, output, _ = evaluate("--per-kind 0 --max-clean 1 --profile p.toml --json")
    recall = json.loads(output)["figures"]["corpus"]["all"]["faults"]["recall"]
    assert (recall["count"], recall["total"]) == (0, 1)
