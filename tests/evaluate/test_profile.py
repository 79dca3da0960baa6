import json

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
from tests.cli.conftest import glitchwatch  # noqa: F401
from tests.detectors.seeing_model import LEFT, LIME, MAGENTA, scene, write_seeing_model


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


def test_a_profile_applies_and_held_out_faults_stay_out_of_a_plain_run(
    evaluate, tmp_path, monkeypatch
):
    monkeypatch.setattr("glitchwatch.evaluate.run.save_plots", lambda *_: True)
    (tmp_path / "p.toml").write_text("kinds.missing_texture = false")
    _, output, _ = evaluate("--per-kind 0 --max-clean 1 --profile p.toml --json")
    recall = json.loads(output)["figures"]["corpus"]["all"]["faults"]["recall"]
    assert (recall["count"], recall["total"]) == (0, 1)
