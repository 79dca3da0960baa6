"""Figures that can be worked out by hand."""

import pytest
from scipy.stats import chi2

from glitchwatch.corpus.labels import Glitch
from glitchwatch.evaluate.video.figures import figures, poisson_interval
from glitchwatch.evaluate.video.segment import Detection, Provenance, Segment


def segment(game, minutes, alarms, glitches=(), profiled=None, **fields):
    return Segment(
        name=game,
        game=game,
        source="",
        labelled=bool(glitches),
        setting=Provenance(model="m", model_sha256="", code_sha256=""),
        size=(16, 9),
        frames=1,
        duration_s=minutes * 60,
        moving_s=fields.pop("moving_s", 0),
        glitches=glitches,
        alarms={"no_profile": alarms} | ({} if profiled is None else {"profile": profiled}),
        **fields,
    )


def detection(kind, start_s, end_s, shown_s=None):
    return Detection(kind=kind, start_s=start_s, end_s=end_s, shown_s=shown_s)


def glitch(kind, made, start_s, end_s, area=0.5):
    return Glitch(kind=kind, made=made, start_s=start_s, end_s=end_s, area=area)


@pytest.mark.parametrize("count", [0, 1, 6, 300])
def test_the_interval_is_the_exact_one(count):
    low = chi2.ppf(0.025, 2 * count) / 2 if count else 0
    assert poisson_interval(count) == pytest.approx((low, chi2.ppf(0.975, 2 * count + 2) / 2))


def test_false_incidents_are_counted_over_the_clean_hours_that_each_judge_saw():
    three = [detection("shapes", 1, 2), detection("flash", 9, 9), detection("shapes", 20, 21)]
    labelled = segment("a", 6, [detection("flash", 50, 50)], [glitch("shapes", "painted", 1, 2)])
    result = figures(
        [
            segment("a", 30, three, profiled=three[:1], moving_s=1800),
            segment("b", 90, [], moving_s=3600),
            labelled,
        ]
    )
    plain = result["judges"]["no_profile"]
    assert plain["false_per_hour"]["value"] == 1.5
    assert plain["false_per_hour"]["per_kind"] == {"shapes": 2, "flash": 1}
    assert plain["false_per_hour_in_labelled"]["value"] == 10
    assert result["judges"]["profile"]["false_per_hour"]["value"] == 2
    assert result["judges"]["profile"]["false_per_hour_in_labelled"]["value"] is None
    assert result["clean"]["moving_share"] == 0.75
    quiet = result["per_game"]["b"]["judges"]["no_profile"]["false_per_hour"]
    assert (quiet["value"], quiet["high"]) == (0, pytest.approx(3.689 / 1.5, abs=1e-3))


def test_glitches_fall_into_the_rows_of_the_table_with_their_errors_and_delays():
    glitches = [
        glitch("shapes", "painted", 10, 10.97),
        glitch("black_region", "fault", 20, 21),
        glitch("shapes", "painted", 30, 30, area=0.05),
        glitch("shapes", "painted", 40, 40, area=0.049),
        glitch("freeze", "temporal", 50, 55),
        glitch("tearing", "temporal", 60, 61),
        glitch("shapes", "painted", 70, 74),
    ]
    alarms = [
        detection("shapes", 10.2, 10.8, shown_s=10.2),
        detection("anomaly", 20.4, 21.6, shown_s=21.2),
        detection("flash", 30, 30, shown_s=30.1),
        detection("freeze", 50, 55, shown_s=53),
        detection("shapes", 60, 61, shown_s=60),
    ]
    judge = figures([segment("a", 2, alarms, glitches)])["judges"]["no_profile"]
    found = {row: (g["found"]["count"], g["found"]["total"]) for row, g in judge["rows"].items()}
    assert found == {
        "one_second": (2, 2),
        "single_frame": (1, 1),
        "small_single_frame": (0, 1),
        "freeze": (1, 1),
        "tearing": (0, 1),
        "other_lengths": (0, 1),
    }
    second = judge["rows"]["one_second"]
    assert second["start_error_s"] == {"median": 0.3, "worst": 0.4}
    assert second["end_error_s"]["worst"] == 0.6
    assert second["delay_s"] == {"median": 0.7, "worst": 1.2}
    prompt = judge["prompt_kinds"]["shown_within_1_s"]
    assert (prompt["count"], prompt["total"]) == (2, 3)


def test_only_a_freeze_during_a_pause_counts_against_it():
    alarms = [
        detection("freeze", 10.1, 15),
        detection("flicker", 21, 22),
        detection("freeze", 26, 30.1),
    ]
    result = figures([segment("a", 1, alarms, pauses_s=[(10, 15), (20, 25), (30, 35)])])
    pauses = result["judges"]["no_profile"]["pauses_called_freezes"]
    assert (pauses["count"], pauses["total"], result["clean"]["paused_s"]) == (1, 3, 15)
