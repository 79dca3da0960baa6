import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from glitchwatch.core.kinds import PAPER_KINDS
from glitchwatch.detectors import runtime
from glitchwatch.detectors.locate import box_around
from glitchwatch.detectors.paper.front_end import model_inputs
from glitchwatch.train.paper.classifiers import COMPONENTS, fit_projection, fit_threshold
from glitchwatch.train.paper.combiner import fit_combiner
from glitchwatch.train.paper.graph import Graph
from glitchwatch.train.paper.pairings import TABLE_2, Pairing, candidates
from glitchwatch.train.paper.specialist import fit_specialist
from glitchwatch.train.paper.to_onnx import to_onnx

PAIRINGS = list(dict.fromkeys(pairing for kind in PAPER_KINDS for pairing in candidates(kind)))
NAMES = sorted({name for pairing in PAIRINGS for name in pairing.arrays})


def examples(seed):
    """Small arrays far from zero mean, in which a glitch raises one corner."""
    rng = np.random.default_rng(seed)
    glitched = np.arange(150) % 3 == 0
    arrays = {name: rng.normal(100, 10, (150, 1, 8, 8)).astype(np.float32) for name in NAMES}
    for array in arrays.values():
        array[glitched, :, :4, :4] += 30
        array[:, :, 7, 7] = 100
    return arrays | {
        name: arrays[name].astype(np.uint8) for name in ("picture", "anomaly")
    }, glitched


def run(model, arrays):
    onnx.checker.check_model(model, full_check=True)
    assert {node.domain for node in model.graph.node} == {""}
    session = runtime.open_cpu_session(model.SerializeToString(), 1)
    return session.run(None, {wanted.name: arrays[wanted.name] for wanted in session.get_inputs()})


def exported(specialist, arrays):
    graph = Graph(arrays)
    return graph.finish({"margin": (specialist.emit(graph), (1,))})


@pytest.mark.parametrize("pairing", PAIRINGS, ids=str)
def test_every_pairing_learns_and_its_export_agrees(pairing):
    specialist = fit_specialist(pairing, *examples(0), seed=0)
    arrays, glitched = examples(1)
    margins = specialist.margins(arrays)
    assert np.mean((margins > 0) == glitched) > 0.9
    (found,) = run(exported(specialist, arrays), arrays)
    np.testing.assert_allclose(found[:, 0], margins, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("classifier", ["LR", "LDA"])
def test_pca_is_folded_into_one_column_of_weights(classifier):
    arrays, glitched = examples(0)
    pairing = Pairing("spectrum", classifier, pca=True)
    model = exported(fit_specialist(pairing, arrays, glitched, 0), arrays)
    shapes = [numpy_helper.to_array(tensor).shape for tensor in model.graph.initializer]
    assert shapes == [(64 * len(pairing.arrays), 1), (1,)]


def test_randomized_pca_finds_the_exact_components():
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.normal(size=(400, 200)))[0]
    rows = (rng.normal(size=(300, 200)) * 100 * 0.9 ** np.arange(200) @ basis.T).astype(np.float32)
    projection = fit_projection(rows, rows.std(axis=0), pca=True, seed=0)
    left, values, _ = np.linalg.svd(rows.astype(float) - rows.mean(axis=0), full_matrices=False)
    found = projection(rows)
    assert found.shape == (300, COMPONENTS)
    np.testing.assert_allclose(np.abs(found[:, :20]), np.abs(left * values)[:, :20], atol=0.05)


def test_a_threshold_counts_enough_cells_to_ignore_one_hot_cell():
    maps = np.zeros((4, 2, 64), np.float32)
    maps[:2, 1, 0] = 100
    maps[2:, 1, :8] = 50
    threshold = fit_threshold(maps, np.array([False, False, True, True]))
    assert (threshold.layer, threshold.cells) == (1, 4)
    assert threshold.limit == pytest.approx((np.log(26) + np.log(51)) / 2)


def test_the_whole_ensemble_agrees_and_prepares_each_feature_once():
    arrays, glitched = examples(0)
    specialists = [fit_specialist(TABLE_2[kind], arrays, glitched, 0) for kind in PAPER_KINDS]
    arrays, glitched = examples(1)
    margins = np.column_stack([specialist.margins(arrays) for specialist in specialists])
    combiner = fit_combiner(margins, np.where(glitched, np.resize(PAPER_KINDS, 150), "clean"))
    model = to_onnx(specialists, combiner, arrays)
    scores, probabilities, heat = run(model, arrays)
    np.testing.assert_allclose(scores, combiner.scores(margins), atol=1e-4)
    np.testing.assert_allclose(probabilities, combiner.probabilities(margins), atol=1e-4)
    assert [PAPER_KINDS[k] for k in np.flatnonzero(heat.any(axis=(0, 2, 3)))] == ["line_pixelation"]
    assert sum("spectrum" in node.input for node in model.graph.node) == 1
    assert "picture" not in {wanted.name for wanted in model.graph.input}


def test_the_correction_learns_a_games_bias_and_leaves_distant_frames_alone():
    rng = np.random.default_rng(0)
    kinds = np.resize([*PAPER_KINDS, *["clean"] * 10], 800)
    margins = rng.normal(0, 0.3, (800, 10)) + 2 * (kinds[:, None] == PAPER_KINDS)
    margins[::3] += 2  # one game looks glitched to every specialist
    combiner = fit_combiner(margins[:600], kinds[:600])
    plain, corrected = (
        np.mean((scores(margins[600:]) > 0.5) == (kinds[600:] != "clean"))
        for scores in (combiner.plain_scores, combiner.scores)
    )
    assert corrected > plain + 0.1
    distant = np.resize([-20.0, 20.0], (1, 10))
    assert combiner.scores(distant) == pytest.approx(combiner.plain_scores(distant), abs=1e-6)


def test_a_threshold_on_the_anomaly_maps_locates_a_stripe_of_noise(game_frames):
    for picture in game_frames[2:]:
        picture[100:120, 160:480] = np.random.default_rng(0).integers(0, 256, (20, 320, 3))
    arrays = {"anomaly": np.array([model_inputs(picture)["anomaly"] for picture in game_frames])}
    specialist = fit_specialist(TABLE_2["line_pixelation"], arrays, np.arange(4) >= 2, 0)
    graph = Graph(arrays)
    (heat,) = run(graph.finish({"heat": (specialist.emit_heat(graph), (1, 36, 64))}), arrays)
    box = box_around(heat[3, 0])
    assert (box.left, box.top, box.right, box.bottom) == pytest.approx(
        (0.25, 100 / 360, 0.75, 120 / 360), abs=0.04
    )
