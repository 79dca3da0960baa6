"""A soak's verdict and results with --fail-on new, from records."""

from types import SimpleNamespace

import pytest

from glitchwatch.issues import find_issue, set_status
from glitchwatch.issues.decisions import decide
from glitchwatch.issues.remarks import Remarks
from glitchwatch.soak.results import Results
from glitchwatch.soak.totals import Totals
from glitchwatch.soak.verdict import Criteria
from glitchwatch.soak.verdict_builder import VerdictBuilder
from tests.report.page.stores import Night, summary_in
from tests.soak.rig import cases

ALL_NIGHT_S = 28_800


@pytest.fixture
def night(tmp_path):
    """Build 1.0 had a glitch and a crash, and 1.1 has them too."""
    night = Night(tmp_path)
    for labels in {}, {"run": "night-2", "build": "1.1"}:
        night.incident(has_files=False, **labels)
        night.crash(**labels)
    night.run()
    night.run("night-2", 1, stream={"build": "1.1"}, command="soak", incidents=2)
    return night


def judged(night, fail_on="new", crashes=1, examined_s=ALL_NIGHT_S):
    totals = Totals(1, crashes, ALL_NIGHT_S, examined_s)
    supervisor = SimpleNamespace(totals=lambda: totals, why_no_picture=str)
    daemon = SimpleNamespace(run=SimpleNamespace(store=night.store))
    builder = VerdictBuilder(daemon, supervisor, Criteria(fail_on, 0.75))
    return builder.final(night.store.runs().runs[-1], [])


def written(night, verdict):
    results = Results(night.store, night.out / "junit.xml", night.out / "report")
    verdict, page = results.write(verdict)
    return results.closing_lines(verdict, page), summary_in(page)["verdict"]


def test_known_issues_pass_and_show_as_known_everywhere(night):
    lines, page = written(night, judged(night))
    fields = night.store.runs().runs[-1].soak
    assert (fields["exit_code"], fields["failing_issues"]) == (0, [])
    assert fields["known_issues"] == ["cccc0001", "aaaa0001"]
    assert [tag for _, tag in cases(night.out / "junit.xml")[1:]] == ["skipped"] * 2
    assert "known from build 1.0" in (night.out / "junit.xml").read_text()
    assert "(known from build 1.0, 1 incident)" in lines[1]
    assert lines[-1].startswith("Passed. Known from earlier builds: 2 issues.")
    assert (page["tone"], page["headline"]) == ("clean", "No new issues in 8 h")


def test_a_minor_new_issue_fails_and_comes_before_the_known(night):
    night.incident("bbbb0001", False, run="night-2", build="1.1", severity="low")
    lines, page = written(night, verdict := judged(night))
    assert (verdict.exit_code, lines[1].split()[0]) == (1, "bbbb0001")
    assert cases(night.out / "junit.xml")[1] == ("missing_texture", "failure")
    assert (page["tone"], "2 known from earlier builds" in page["detail"]) == ("medium", True)


def test_a_known_crash_does_not_outrank_too_little_examined(night):
    _, page = written(night, verdict := judged(night, examined_s=600))
    assert (verdict.exit_code, page["headline"]) == (2, "Inconclusive")


def test_a_new_crash_fails_beside_a_known_one_however_little_was_examined(night):
    night.crash("dddd0001", "FATAL: no map", run="night-2", build="1.1")
    fields = judged(night, crashes=2, examined_s=600).record().soak
    assert (fields["exit_code"], fields["failing_issues"]) == (1, ["dddd0001"])


def test_too_little_examined_outranks_a_new_glitch(night):
    night.incident("bbbb0001", False, run="night-2", build="1.1")
    assert judged(night, examined_s=600).exit_code == 2


def test_a_crash_that_was_not_saved_is_not_known(night):
    assert judged(night, crashes=2).exit_code == 1


def test_an_issue_is_new_if_it_is_new_in_any_build_of_the_run(night):
    for build in "1.2", "1.1":
        night.incident("bbbb0001", False, run="night-2", build=build)
    assert judged(night).record().soak["failing_issues"] == ["bbbb0001"]


def test_with_a_severity_nothing_is_known(night):
    fields = judged(night, "low").record().soak
    assert (fields["exit_code"], fields["known_issues"]) == (1, [])


def test_the_severity_that_a_person_set_decides(night):
    for id_, severity in ("aaaa0001", "critical"), ("cccc0001", "low"):
        decide(night.store, [find_issue(night.store, id_)], None, Remarks(severity=severity))
    written(night, verdict := judged(night, "critical"))
    assert [(case.issue.id, case.fails) for case in verdict.cases] == [
        ("aaaa0001", True),
        ("cccc0001", False),
    ]
    assert "(critical, new, 1 incident)" in (night.out / "junit.xml").read_text()


def test_silenced_incidents_do_not_make_up_for_one_that_has_gone(night):
    set_status(night.store, find_issue(night.store, "aaaa0001"), "dismissed")
    night.run("night-2", 1, command="soak", incidents=2, silenced={"aaaa0001": 1})
    assert "1 of its incidents are no longer in their folders." in judged(night).shortfalls
