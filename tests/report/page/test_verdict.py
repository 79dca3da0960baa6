import pytest

from glitchwatch.issues import find_issue, set_status
from glitchwatch.report.page.contents import Scope, Snapshot
from glitchwatch.report.page.examined import length
from glitchwatch.report.page.verdict import verdict


def said(night, **scope):
    return verdict(Snapshot.read(night.store).within(Scope(**scope)))


def soak(examined_s, ran_s=28_000, shortfalls=()):
    own = {"ran_s": ran_s, "examined_s": examined_s, "shortfalls": list(shortfalls)}
    own |= {"exit_code": 0, "launches": 1, "crashes": 0, "locked_s": 0, "failing_issues": []}
    return {"command": "soak", "soak": own}


@pytest.mark.parametrize(
    ("run", "headline"),
    [
        ({}, "No glitches found in 8 h"),
        (soak(27_000), "No glitches found in 7 h 30 min"),
        ({"length_s": 20, "stream": {"duration_s": 12, "examined_s": 12}}, "found in 12 s"),
        ({"command": "scan", "stream": {"duration_s": 0, "examined_s": 0}}, "in 150 pictures"),
    ],
)
def test_a_clean_verdict_says_how_much_was_examined(night, run, headline):
    night.run(**run)
    assert said(night)["tone"] == "clean"
    assert said(night)["headline"].endswith(headline)


@pytest.mark.parametrize(
    ("run", "doubt"),
    [
        ({"streams": []}, "no frame arrived"),
        ({"stream": {"frames_examined": 0, "examined_s": 0}}, "Nothing was examined"),
        ({"stream": {"examined_s": 600}}, "Only 10 min of 8 h"),
        ({"stream": {"duration_s": 600, "examined_s": 600}}, "Only 10 min of 8 h"),
        ({"stream": {"frames_failed": 3}}, "failed on 3 frames"),
        ({"incidents_unsaved": 2}, "2 incidents could not be saved"),
        (soak(27_000, shortfalls=["The screen was locked."]), "The screen was locked."),
        (soak(600, ran_s=600), "Only 10 min of 8 h"),
    ],
)
def test_a_run_that_examined_little_is_not_clean_even_after_good_ones(night, run, doubt):
    for day in range(4):
        night.run(f"good-{day}", day)
    night.run("bad", 9, **run)
    found = said(night)
    assert (found["tone"], found["headline"]) == ("doubtful", "Inconclusive")
    assert [doubt in text and "bad" in text for text in found["doubts"]] == [True]
    assert found["figures"][0]["doubtful"]
    assert said(night, runs=["good-3"])["tone"] == "clean"


def test_a_run_with_no_record_has_examined_an_unknown_amount(night):
    night.incident()
    set_status(night.store, find_issue(night.store, "aaaa"), "dismissed")
    found = said(night)
    assert (found["tone"], found["figures"][0]["value"]) == ("doubtful", "Unknown")
    assert "still going or was cut off" in found["doubts"][0]


def test_a_resolved_issue_that_the_latest_run_still_saw_is_not_clean(night):
    night.incident()
    night.run()
    set_status(night.store, find_issue(night.store, "aaaa"), "resolved")
    assert said(night)["tone"] == "clean"
    night.incident(run="night-2")
    night.run("night-2", day=36_500)
    found = said(night)
    assert (found["tone"], "saw it again" in found["doubts"][0]) == ("doubtful", True)
    night.run("night-3", day=36_501)
    assert said(night)["tone"] == "clean"


def test_an_issue_is_known_only_if_every_run_in_the_report_knew_it(night):
    night.incident()
    night.run()
    night.incident(run="night-2")
    night.run("night-2", day=36_500, command="scan", scan={"known_issues": ["aaaa0001"]})
    assert said(night)["headline"] == "1 open issue"
    assert said(night, runs=["night-2"])["detail"] == "Known from earlier builds: 1 high."
    set_status(night.store, find_issue(night.store, "aaaa"), "resolved")
    assert said(night, runs=["night-2"])["tone"] == "clean"


def test_nothing_at_all_is_not_clean(night):
    assert said(night)["tone"] == "doubtful"


def test_an_unreadable_incident_is_a_gap(night):
    night.run()
    (night.incident() / "incident.json").write_text("{")
    assert said(night)["tone"] == "doubtful"


def test_only_open_issues_count(night):
    night.usual()
    assert said(night)["detail"] == "1 critical, 1 high, 1 low."
    set_status(night.store, find_issue(night.store, "cccc"), "dismissed")
    found = said(night)
    assert found["headline"] == "2 open issues"
    assert found["detail"] == "1 high, 1 low. Besides these, 1 dismissed."


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0.25, "0.25 s"), (59.7, "1 min"), (90, "1 min 30 s"), (3599, "1 h"), (28_500, "7 h 55 min")],
)
def test_lengths(seconds, text):
    assert length(seconds) == text
