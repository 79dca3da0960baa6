import errno
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import find_issue, set_status
from glitchwatch.report.page import destinations, write_report, writing
from glitchwatch.report.page.contents import Scope, Snapshot
from glitchwatch.report.page.evidence import Limits
from glitchwatch.store.folders import Store
from tests.report.page.stores import SOURCE, clip, details_in, summary_in


def everything_in(path):
    files = [path] if path.is_file() else path.rglob("*")
    return {file: file.read_bytes() for file in files if file.is_file()}


def clips_by_issue(page):
    issues = summary_in(page)["issues"]
    return [sum(bool(one["clip"]) for one in details_in(page, i)["incidents"]) for i in issues]


def fail(number):
    def raising(*_):
        raise OSError(number, os.strerror(number))

    return raising


def test_a_few_clips_of_each_issue_are_linked_and_not_copied(night, tmp_path):
    page = write_report(night.usual().store, tmp_path / "report")
    assert clips_by_issue(page) == [0, 3, 1]
    assert [path.stat().st_nlink for path in page.parent.rglob("*.mp4")] == [2] * 4
    left_out = details_in(page, summary_in(page)["issues"][1])["incidents"][-1]
    assert "left out" in left_out["absent"]


def test_clips_are_copied_to_another_disk(night, tmp_path, monkeypatch):
    night.usual()
    monkeypatch.setattr(destinations.os, "link", fail(errno.EXDEV))
    page = write_report(night.store, tmp_path / "report")
    assert [path.read_bytes() for path in page.parent.rglob("*.mp4")] == [clip()] * 4


def test_a_small_quota_leaves_only_the_clips_that_it_would_keep(night, tmp_path):
    page = write_report(Store(night.usual().out, quota_bytes=1000), tmp_path / "report")
    assert clips_by_issue(page) == [0, 1, 1]


def test_every_issue_gets_a_clip_before_any_gets_two(night, tmp_path):
    one_bytes = sum(p.stat().st_size for p in night.incident().iterdir() if p.suffix != ".json")
    contents = Snapshot.read(night.usual().store).within(Scope())
    page = writing.write(contents, tmp_path / "report", Limits(all_bytes=2 * one_bytes - 1500))
    assert clips_by_issue(page) == [0, 1, 1]
    page = writing.write(contents, tmp_path / "report", Limits(all_bytes=1))
    assert clips_by_issue(page) == [0, 0, 0]
    assert (page.parent / summary_in(page)["issues"][1]["thumbnail"]).is_file()


def test_an_accepted_regression_keeps_its_comparison_in_a_zip(night, tmp_path):
    night.regression()
    night.run()
    set_status(night.store, find_issue(night.store, "eeee"), "dismissed")
    with zipfile.ZipFile(write_report(night.store, tmp_path / "report.zip")) as archive:
        names = {name.rpartition("-")[2] for name in archive.namelist()}
        assert b"high, accepted: Differs from the baseline" in archive.read("index.html")
        assert b"1 accepted" in archive.read("index.html")
    assert names >= {"baseline.jpg", "frame.png", "marked.jpg"}


def test_each_incident_of_a_regression_that_is_shown_can_be_compared(night, tmp_path):
    for _ in range(4):
        night.regression()
    page = write_report(night.store, tmp_path / "report")
    *shown, last = details_in(page, summary_in(page)["issues"][0])["incidents"]
    assert [one["comparison"]["absent"] for one in shown] == [{}] * 3
    assert "left out" in last["comparison"]["absent"]["baseline"]
    assert len(list(page.parent.rglob("*.png"))) == 3


def test_baseline_coverage_is_of_the_runs_that_had_a_baseline(night, tmp_path):
    night.run(length_s=300, stream={"baseline_coverage": 1.0})
    night.run("night-2", day=1, length_s=100, stream={"baseline_coverage": 0.2})
    night.run("night-3", day=2)
    summary = summary_in(write_report(night.store, tmp_path / "report"))
    figure = summary["verdict"]["figures"][1]
    assert (figure["value"], figure["note"]) == ("80%", "of the time examined, in 2 of 3 runs")
    assert "The baseline had the view for 20% of that time." in summary["runs"][1]["account"]
    assert "baseline" not in summary["runs"][2]["account"]


def test_issues_far_down_the_list_show_their_full_picture(night, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_MAX_THUMBNAILS", 2)
    page = write_report(night.usual().store, tmp_path / "report")
    _, small, full = (issue["thumbnail"] for issue in summary_in(page)["issues"])
    assert [Image.open(page.parent / name).width for name in (small, full)] == [240, 320]


def test_it_can_be_limited_to_runs(night, tmp_path):
    night.usual().run("night-2", day=1)
    night.incident(run="night-2", severity="low", score=0.6)
    page = write_report(night.store, tmp_path / "report", runs=["night-2"])
    summary = summary_in(page)
    assert [run["id"] for run in summary["runs"]] == ["night-2"]
    assert [(i["severity"], len(i["seen"])) for i in summary["issues"]] == [("low", 1)]
    assert clips_by_issue(page) == [1]


def test_it_names_no_folder_of_this_machine_and_no_token(night, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "a-made-up-token")
    video = {**SOURCE, "type": "video", "name": str(tmp_path / "videos" / "play.mp4")}
    profile = {"name": "quest", "path": str(tmp_path / "q.toml"), "sha256": "", "calibration": ""}
    night.incident(source=video, profile=profile, context={"key": "a-made-up-token"})
    night.crash(log=f"cannot open {Path.home()}/save.dat\nC:\\Users\\maria\\x a-made-up-token")
    night.run(stream={"source": video}, profile=profile)
    (night.incident() / "incident.json").write_text("{")
    page = write_report(night.store, tmp_path / "report")
    text = b"".join(everything_in(page.parent).values()).decode("latin-1")
    assert [word in text for word in ("play.mp4", "~/save.dat", "incident-0002")] == [True] * 3
    private = str(tmp_path), f"{Path.home()}/", "maria", "a-made-up-token"
    assert [word for word in private if word in text] == []


def test_a_link_in_an_incident_is_not_followed(night, tmp_path):
    (tmp_path / "private").write_text("not for sending")
    link = night.incident() / "clip.mp4"
    link.unlink()
    link.symlink_to(tmp_path / "private")
    with zipfile.ZipFile(write_report(night.store, tmp_path / "report.zip")) as archive:
        assert not [name for name in archive.namelist() if name.endswith(".mp4")]


def test_lost_and_damaged_files_are_explained(night, tmp_path):
    night.incident(has_files=False, pruned=["clip.mp4"])
    folder = night.incident("bbbb0001", severity="low")
    (folder / "clip.mp4").unlink()
    (folder / "marked.jpg").write_text("no picture")
    page = write_report(night.store, tmp_path / "report")
    issues = summary_in(page)["issues"]
    pruned, deleted = (details_in(page, issue)["incidents"][0]["absent"] for issue in issues)
    assert "quota" in pruned and "no longer" in deleted
    assert [issue["thumbnail"] for issue in issues] == [None, None]


def test_it_is_replaced_whole_and_other_files_stay(night, tmp_path):
    page = write_report(night.usual().store, tmp_path / "report")
    (page.parent / "mine.txt").write_text("keep")
    old = page.parent / summary_in(page)["issues"][0]["details"]
    night.incident(run="night-2")
    write_report(night.store, page.parent, runs=["night-2"])
    assert not old.parent.exists()
    assert len(list(page.parent.rglob("*.mp4"))) == 1
    assert (page.parent / "mine.txt").read_text() == "keep"


@pytest.mark.parametrize("name", ["report", "report.zip"])
def test_a_failure_leaves_the_old_report(night, tmp_path, monkeypatch, name):
    write_report(night.usual().store, tmp_path / "to" / name)
    before = everything_in(tmp_path / "to")
    monkeypatch.setattr(writing.markup, "render", fail(errno.ENOSPC))
    with pytest.raises(GlitchwatchError, match="No space left"):
        write_report(night.store, tmp_path / "to" / name)
    assert everything_in(tmp_path / "to") == before


def test_writers_at_once_leave_one_whole_report(night, tmp_path):
    write_report(night.usual().store, to := tmp_path / "report")
    with ThreadPoolExecutor(3) as pool:
        (page,) = set(pool.map(lambda _: write_report(Store(night.out), to), range(3)))
    assert clips_by_issue(page) == [0, 3, 1]
    assert len(list(to.glob("*/"))) == 1


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("site", "site/index.html"),
        ("work", "work/notes.txt"),
        ("work", "work/glitchwatch-0123456789ab/notes.txt"),
        ("file", "file"),
        ("old.zip", "old.zip"),
        ("folder.zip", "folder.zip/notes.txt"),
    ],
)
def test_what_is_not_our_report_is_left_alone(night, tmp_path, name, file):
    (theirs := tmp_path / "to" / file).parent.mkdir(parents=True)
    theirs.write_text("<title>mine</title>")
    with pytest.raises(GlitchwatchError, match="is not a glitchwatch report"):
        write_report(night.store, tmp_path / "to" / name)
    assert everything_in(tmp_path / "to") == {theirs: b"<title>mine</title>"}


def test_a_later_releases_report_is_left_alone(night, tmp_path):
    page = write_report(night.store, tmp_path / "report")
    page.write_bytes(page.read_bytes().replace(b"glitchwatch report 1", b"glitchwatch report 2"))
    with pytest.raises(GlitchwatchError, match="format 2"):
        write_report(night.store, page.parent)


def test_what_a_killed_first_writing_left_is_cleared(night, tmp_path):
    page = write_report(night.usual().store, tmp_path / "report")
    page.unlink()
    assert write_report(night.store, page.parent) == page
    assert len(list(page.parent.glob("*/"))) == 1
