"""`scan --fail-on`, plain and with workers."""

import pytest
from PIL import Image

from glitchwatch.report.page.contents import Scope, Snapshot
from glitchwatch.report.page.verdict import verdict
from glitchwatch.scanning import gate
from glitchwatch.store.folders import Store
from tests.cli.programs import json_lines, write_video
from tests.pipeline.scene import frames, picture

NEW = "--fail-on", "new"
PLAIN_AND_JOBS = pytest.mark.parametrize("jobs", [[], ["--jobs", 1]], ids=["plain", "jobs"])


@pytest.fixture
def inputs(tmp_path):
    (tmp_path / "in").mkdir()
    Image.fromarray(picture(glitch=True)).save(tmp_path / "in/a.png")


@pytest.fixture
def judge(scan, threads):
    def call(build, *flags):
        code, output, _ = scan("in", "--json", *NEW, "--build", build, *flags)
        (found,) = json_lines(output)[0]["incidents"]
        return code, found["known_from"] or found["standing"]

    return call


def last_page(tmp_path):
    snapshot = Snapshot.read(Store(tmp_path / "glitchwatch-out"))
    return verdict(snapshot.within(Scope([snapshot.runs[-1].id])))


@PLAIN_AND_JOBS
def test_a_bug_fails_its_first_build_and_its_regression_on_every_try(
    judge, glitchwatch, tmp_path, jobs
):
    assert [judge(build, *jobs) for build in "1122"] == [(1, "new")] * 2 + [(0, "1")] * 2
    assert last_page(tmp_path)["headline"].startswith("No new issues")
    (issue,) = json_lines(glitchwatch("issues", "--json")[1])
    glitchwatch("issues", issue["id"], "--resolve")
    assert [judge(build, *jobs) for build in "33"] == [(1, "regressed")] * 2
    assert last_page(tmp_path)["headline"] == "1 open issue"
    (tmp_path / f"glitchwatch-out/issues/{issue['id']}.json").write_text("{")
    assert judge("3", *jobs) == (1, "new")


def test_the_text_says_what_is_known_and_games_are_kept_apart(scan):
    scan("in", "--build", 1)
    code, text, _ = scan("in", *NEW, "--build", 2)
    assert (code, ", known from build 1: " in text) == (0, True)
    assert "Issues: 0 new, 0 regressed, 1 known." in text
    assert scan("in", *NEW, "--build", 2, "--game", "Racer")[0] == 1
    code, _, errors = scan("in", *NEW)
    assert (code, "Give --build" in errors) == (1, True)


def test_a_damaged_file_outranks_a_new_issue_and_a_dismissed_one_passes(
    scan, glitchwatch, tmp_path
):
    (tmp_path / "bad.png").write_text("no picture")
    code, output, _ = scan("in", "bad.png", "--json", *NEW, "--build", 1)
    (found,) = json_lines(output)[0]["incidents"]
    assert (code, found["standing"]) == (2, "new")
    glitchwatch("issues", found["issue"], "--dismiss")
    assert scan("in", *NEW, "--build", 1)[0] == 0


@PLAIN_AND_JOBS
def test_a_known_glitch_lets_no_video_pass_without_play(scan, threads, monkeypatch, tmp_path, jobs):
    monkeypatch.setattr(gate, "lack_of_play", lambda _: "No play.")
    write_video(tmp_path / "a.mkv", frames(1, [range(3, 6)], fps=10))
    assert [scan("a.mkv", *NEW, "--build", build, *jobs)[0] for build in "12"] == [1, 2]
    assert last_page(tmp_path)["headline"] == "Inconclusive"


def test_severities_need_no_saving_and_a_damaged_file_outranks_never(scan, tmp_path):
    levels = "low", "critical", "never"
    assert [scan("in", "--no-save", "--fail-on", level)[0] for level in levels] == [1, 0, 0]
    (tmp_path / "bad.png").write_text("no picture")
    assert scan("in", "bad.png", "--no-save", "--fail-on", "never")[0] == 2
    code, _, errors = scan("in", "--no-save", *NEW)
    assert (code, "--no-save makes none" in errors) == (2, True)


@PLAIN_AND_JOBS
def test_the_severity_that_a_person_set_decides(scan, glitchwatch, threads, jobs):
    (found,) = json_lines(scan("in", "--json")[1])[0]["incidents"]
    for severity, fail_on, expected in ("critical", "critical", 1), ("low", "medium", 0):
        glitchwatch("issues", found["issue"], "--severity", severity)
        code, text, _ = scan("in", "--fail-on", fail_on, *jobs)
        assert (code, "severity that was set on its issue: 1 incident" in text) == (expected, True)


def test_a_reopened_issue_fails_workers_that_save_nothing(
    scan, glitchwatch, magenta_model, threads, tmp_path
):
    write_video(tmp_path / "a.mkv", frames(3, [range(12, 18)], fps=10))
    profile, jobs = ("--profile", "game.toml"), ("--jobs", 1)
    glitchwatch("calibrate", "a.mkv", *profile, "--trust", "--model", magenta_model)
    assert "1 silenced" in scan("a.mkv", *profile, *jobs)[1]
    (issue,) = json_lines(glitchwatch("issues", "--silenced", "--json")[1])
    assert scan("a.mkv", *profile, "--no-save", *jobs)[0] != 1
    glitchwatch("issues", issue["id"], "--reopen")
    assert scan("a.mkv", *profile, "--no-save", *jobs)[0] == 1
