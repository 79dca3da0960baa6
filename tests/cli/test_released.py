"""What users stored with each release opens, whole."""

import json
import shutil

import pytest

from tests.cli.programs import json_lines
from tests.conftest import DATA


@pytest.fixture(params=sorted((DATA / "released").iterdir()), ids=lambda folder: folder.name)
def release(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "release")


def stored(folder, pattern):
    records = (json.loads(path.read_bytes()) for path in folder.glob(pattern))
    return {each["id"]: each for each in records}


def test_its_incidents_issues_and_runs_are_all_there(release, run, tmp_path):
    out = release / "out"
    incidents, issues = stored(out, "incidents/*/incident.json"), stored(out, "issues/*.json")
    listed = json_lines(run("incidents", "--out", out, "--json").out)
    assert {each["id"] for each in listed} == incidents.keys()
    for each in listed:
        kept = {name: value for name, value in incidents[each["id"]].items() if name != "signature"}
        assert kept.items() <= each.items()
    listed = json_lines(run("issues", "--out", out, "--json").out)
    assert {each["id"] for each in listed} == issues.keys()
    run("report", "--out", out, "--to", tmp_path / "report")
    page = (tmp_path / "report" / "index.html").read_text(encoding="utf-8")
    assert all(id_ in page for id_ in (*issues, *stored(out, "runs/*.json")))


def test_its_calibrated_profile_is_used_and_says_what_to_calibrate_again(release, run):
    (frame, *_) = sorted(release.glob("out/incidents/*/frame.png"))
    flags = "--profile", release / "game.toml", "--out", release / "new"
    thresholds, memory = run("scan", frame, *flags, code=1).err.splitlines()
    assert "settings and examples are in use, but its thresholds are not" in thresholds
    assert "Run `glitchwatch calibrate`" in thresholds
    assert "`anomaly` memory of how the game looks, which is no longer used" in memory
    (record,) = stored(release / "new", "runs/*.json").values()
    assert (record["profile"]["name"], record["profile"]["calibration"]) == ("game", "none")
