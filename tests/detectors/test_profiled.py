import numpy as np
import pytest

from glitchwatch.core.box import Box
from glitchwatch.core.device import Device
from glitchwatch.detectors.still.ensemble import Ensemble, Reading
from glitchwatch.detectors.still.evidence import evidence_of
from glitchwatch.detectors.still.ignoring import painted_over
from glitchwatch.detectors.still.profiled import Judge, ProfiledModel, Sight
from glitchwatch.profiles.profile import Profile, Region
from tests.detectors.seeing_model import (
    CYAN,
    FAINT_CYAN,
    LEFT,
    MAGENTA,
    RIGHT,
    scene,
    write_seeing_model,
)

IGNORING_LEFT = Profile(ignored=(Region(Box(*LEFT)),))
NO_MAGENTA = Profile(kinds_off=frozenset({"missing_texture"}))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return Ensemble(write_seeing_model(tmp_path_factory.mktemp("m") / "m.onnx"), Device.CPU)


def examine(model, profile, picture, thresholds=None):
    return ProfiledModel(model, Judge(model.info, profile, thresholds or {})).examine([picture])[0]


@pytest.mark.parametrize("patches", [(), ((MAGENTA, LEFT),), ((FAINT_CYAN, RIGHT),)])
def test_a_profile_of_defaults_changes_no_finding(model, patches):
    (plain,), ours = (
        model.examine([scene(0, *patches)]),
        examine(model, Profile(), scene(0, *patches)),
    )
    assert (ours.glitch, ours.kind, ours.box) == (plain.glitch, plain.kind, plain.box)
    assert ours.score == pytest.approx(plain.score, abs=1e-5)


@pytest.mark.parametrize("fitted", [{}, {"missing_texture": 0.378, "shader": 0.378}])
@pytest.mark.parametrize("profile", [IGNORING_LEFT, NO_MAGENTA])
def test_what_is_silenced_neither_leaks_nor_hides_a_fainter_glitch(model, fitted, profile):
    assert examine(model, Profile(), scene(99, (MAGENTA, LEFT)), fitted).glitch
    assert not examine(model, profile, scene(99, (MAGENTA, LEFT)), fitted).glitch
    both = examine(model, profile, scene(99, (MAGENTA, LEFT), (FAINT_CYAN, RIGHT)), fitted)
    assert (both.glitch, both.kind) == (True, "shader")
    assert both.box == pytest.approx(RIGHT, abs=0.06)


def test_a_glitch_inside_one_that_is_switched_off_is_found(model):
    inner = (0.4, 0.4, 0.5, 0.6)
    found = examine(model, NO_MAGENTA, scene(0, (MAGENTA, (0, 0, 1, 1)), (CYAN, inner)))
    assert (found.glitch, found.kind) == (True, "shader")
    assert found.box == pytest.approx(inner, abs=0.05)


@pytest.mark.parametrize("size", [(1, 1), (7, 3), (360, 640), (1085, 1921)])
@pytest.mark.parametrize("boxes", [[LEFT, (0.3, 0.5, 1, 1)], [(0, 0, 1, 1)], [(0, 0, 1e-9, 1)]])
def test_painting_over_forgets_the_regions_and_keeps_the_rest(size, boxes):
    boxes, inside = [Box(*box) for box in boxes], np.zeros((*size, 1), bool)
    for box in boxes:
        inside[box.slices(*size)] = True
    picture = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    painted = painted_over(picture, boxes)
    assert np.array_equal(painted, painted_over(np.where(inside, ~picture, picture), boxes))
    assert np.array_equal(np.where(inside, picture, painted), picture)


def test_ignoring_everything_flags_nothing(model):
    profile = Profile(ignored=(Region(Box(0, 0, 1, 1)),))
    assert not examine(model, profile, scene(0, (MAGENTA, LEFT))).glitch


def test_sensitivity_moves_the_threshold_for_all_kinds_or_for_one(model):
    faint, fainter = scene(0, (FAINT_CYAN, RIGHT)), scene(0, ((0, 150, 150), RIGHT))
    assert [examine(model, Profile(), p).glitch for p in (faint, fainter)] == [True, False]
    assert not examine(model, Profile(sensitivity=0), faint).glitch
    assert examine(model, Profile(sensitivity=1), fainter).glitch
    assert not examine(model, Profile(sensitivity_by_kind={"shader": 0}), faint).glitch
    assert examine(model, Profile(sensitivity_by_kind={"missing_texture": 0}), faint).glitch


@pytest.mark.parametrize(("shader", "flagged"), [(0.1, False), (0.8, True)])
def test_a_kind_is_switched_off_in_a_model_with_no_heat_or_gains(model, shader, flagged):
    info = model.info.model_copy(update={"gains": (), "offsets": ()})
    evidence = evidence_of(Reading(0.99, np.float32([0.99, shader])), info, NO_MAGENTA)
    prediction = Judge(info, NO_MAGENTA).prediction(Sight(evidence, None))
    assert (prediction.glitch, prediction.kind) == (flagged, "shader")


def test_the_thresholds_that_an_earlier_release_fitted_are_honoured(model):
    art, raised = scene(70, (FAINT_CYAN, RIGHT)), {"shader": 0.999, "combiner": 0.999}
    assert examine(model, Profile(), art).glitch
    assert not examine(model, Profile(), art, raised).glitch
