import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from glitchwatch.core.box import Box
from glitchwatch.issues import catalogue, find_issue, list_issues, set_status
from glitchwatch.issues.crashes import crash_key
from glitchwatch.runs.events import IssueRaised
from glitchwatch.store.folders import Store
from glitchwatch.store.record import CrashRecord
from tests.issues.runs import BLACK, CYAN, Night, glitch, issues_in, only_issue


def sizes(out):
    return sorted(len(issue.incidents) for issue in issues_in(out))


def test_one_bug_is_one_issue_across_places_runs_and_builds(tmp_path):
    first, second = Night(tmp_path, "1"), Night(tmp_path, "2")
    saved = [first.see(), first.see(), second.see(glitch(box=Box(0.1, 0.2, 0.4, 0.5)))]
    issue = only_issue(tmp_path)
    assert {each.record.issue for each in saved} == {issue.id}
    assert (issue.status, issue.builds, len(issue.incidents)) == ("new", ("1", "2"), 3)
    assert [event.saved for event in first.told(IssueRaised) + second.told(IssueRaised)] == saved[
        :1
    ]


@pytest.mark.parametrize(
    "other", [glitch(CYAN, level="docks"), glitch(BLACK, level="docks"), glitch(level="yard")]
)
def test_another_look_or_level_is_another_issue(tmp_path, other):
    night = Night(tmp_path)
    night.see(glitch(level="docks"))
    night.see(other)
    assert sizes(tmp_path) == [1, 1]


def test_scattered_black_is_one_issue_whichever_pieces_were_boxed(tmp_path, game_frames):
    def blocks(box):
        found = glitch(BLACK, Box(0.1, 0.2, 0.2, 0.35), scene=np.array(game_frames[0] // 2 + 90))
        for other in Box(0.45, 0.5, 0.55, 0.65), Box(0.8, 0.7, 0.9, 0.85):
            found.worst.pixels[other.slices(*found.worst.pixels.shape[:2])] = BLACK
        heat = (found.worst.pixels.max(axis=2) == 0).astype(np.float32)
        return replace(found, finding=replace(found.finding, box=box, heat=heat))

    night = Night(tmp_path)
    night.see(blocks(Box(0.1, 0.2, 0.9, 0.85)))
    night.see(blocks(Box(0.1, 0.2, 0.2, 0.35)))
    assert sizes(tmp_path) == [2]


def test_a_sure_incident_stands_for_its_issue_before_a_larger_doubtful_one(tmp_path):
    night = Night(tmp_path)
    night.see(glitch(severity="high"), score=0.3)
    sure = night.see(score=0.9)
    assert only_issue(tmp_path).best.record.id == sure.record.id


def test_games_and_manual_clips_are_never_merged(tmp_path):
    for game in "Quest", "Racer", None:
        Night(tmp_path, game=game).see()
    night = Night(tmp_path)
    for _ in range(2):
        night.see(glitch(kind="manual"))
    assert sizes(tmp_path) == [1] * 5


def test_stalls_group_by_level_and_not_by_what_was_on_show(tmp_path):
    night = Night(tmp_path)
    for kind in "hitch", "freeze":
        for colour, level in (CYAN, "docks"), (BLACK, "docks"), (CYAN, "yard"):
            night.see(glitch(colour, Box(0, 0, 1, 1), kind, "high", level))
    night.see(glitch(CYAN, kind="freeze", severity="critical", level="docks"))  # it never ended
    assert sizes(tmp_path) == [1, 1, 1, 2, 2]


def key(log, **fields):
    return crash_key(CrashRecord(**{"cause": "signal", "signal": "SIGABRT", "log": log} | fields))


TRACEBACK = 'Traceback:\n  File "a.py", line 1, in main\n  File "{}", line 9, in {}\nKeyError: 7'


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            "loaded a\n[12:00:01] /ci/7/src/mesh.cpp:88: Assertion `n > 0' failed at 0x7ffe12ab",
            "saved b\n[03:14:59] D:\\w\\mesh.cpp:91: Assertion `n > 0' failed at 0x55aa\nbye",
        ),
        ("\x1b[31mMon Mar 2 FATAL: job 3fa9c1d2 died", "Tue Apr 14 FATAL: job 90be1c07 died"),
        ("picked up a key", "opened a door"),
        ("entered the Hall of Terror", "cannot reach the shop"),
        (TRACEBACK.format("/a/b.py", "load"), TRACEBACK.format("/c/b.py", "load")),
    ],
)
def test_crashes_of_one_bug_have_one_key(one, other):
    assert key(one) == key(other)


def test_crashes_differ_by_cause_message_and_stack():
    keys = [
        key(""),
        key("", signal="SIGSEGV"),
        key("", cause="hang"),
        key("", cause="exit", signal=None, exit_status=3),
        key("", cause="exit", signal=None, exit_status=4),
        key("Error: no font", cause="exit", signal=None, exit_status=4),
        key("Could not open the pak", cause="exit", signal=None, exit_status=4),
        key("Assertion failed\n--- Player.log ---" + "\nsaved" * 50),
        key("FATAL: out of memory"),
        key("FATAL: no shader"),
        key("Segmentation fault\n#0 0x1 in draw ()\n#1 0x2 in main ()"),
        key("Segmentation fault\n#0 0x1 in save ()\n#1 0x2 in main ()"),
        key(TRACEBACK.format("b.py", "load")),
        key(TRACEBACK.format("b.py", "save")),
    ]
    assert len(set(keys)) == len(keys)


def test_a_crash_needs_no_picture(tmp_path):
    night = Night(tmp_path)
    for number in range(2):
        night.see(crash={"cause": "signal", "signal": "SIGSEGV", "log": f"FATAL: mesh {number}"})
    issue = only_issue(tmp_path)
    assert (issue.title, issue.severity) == ("Crash (SIGSEGV): FATAL: mesh 0", "critical")


def test_a_crashs_title_quotes_no_idle_line(tmp_path):
    Night(tmp_path).see(crash={"cause": "signal", "signal": "SIGSEGV", "log": "picked up a key"})
    assert only_issue(tmp_path).title == "Crash (SIGSEGV)"


def test_ids_and_decisions_outlast_the_index_and_the_first_incident(tmp_path):
    night, store = Night(tmp_path), Store(tmp_path)
    first, _ = night.see(), night.see()
    before = set_status(store, only_issue(tmp_path), "confirmed")
    (tmp_path / "index.sqlite").unlink()
    shutil.rmtree(first.folder)
    for picture in tmp_path.glob("incidents/*/*.*g"):  # no listing needs one
        picture.unlink()
    after = only_issue(tmp_path)
    assert (after.id, after.status, len(after.incidents)) == (before.id, "confirmed", 1)


def test_incidents_from_another_machine_join_their_bug_and_keep_their_ids(tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    far = Night(there)
    same, other = far.see(), far.see(glitch(BLACK))
    ours = Night(here).see()
    shutil.copytree(there / "incidents", here / "incidents", dirs_exist_ok=True)
    shutil.copytree(ours.folder, here / "incidents" / "a copy")
    found = {issue.id: len(issue.incidents) for issue in issues_in(here)}
    assert found == {ours.record.issue: 2, other.record.issue: 1}
    assert find_issue(Store(here), same.record.issue).id == ours.record.issue
    assert Night(here).see(glitch(BLACK)).record.issue == other.record.issue
    for folder in ours.folder, here / "incidents" / "a copy":
        shutil.rmtree(folder)
    assert {issue.id for issue in issues_in(here)} == set(found)


def test_a_kill_before_the_issues_file_is_written_loses_nothing(tmp_path, monkeypatch):
    saved = Night(tmp_path).see()
    shutil.rmtree(tmp_path / "issues")

    def refuse(*_):
        raise PermissionError

    with monkeypatch.context() as read_only:
        read_only.setattr(catalogue, "write_atomically", refuse)
        assert only_issue(tmp_path).id == saved.record.issue
    assert Night(tmp_path).see().record.issue == saved.record.issue


def test_an_incident_is_saved_even_if_the_lock_cannot_be_had(tmp_path):
    night = Night(tmp_path)
    first = night.see()
    (tmp_path / ".lock").unlink(missing_ok=True)
    (tmp_path / ".lock").mkdir()
    assert night.see().record.issue is None
    assert (only_issue(tmp_path).id, sizes(tmp_path)) == (first.record.issue, [2])


@pytest.mark.parametrize(
    "fields",
    [
        {"issue": "../../x"},
        {"signature": {"version": 9, "look": [1]}},
        {"signature": {"version": 1, "kind": "shapes", "look": "é"}},
        {"signature": {"version": 2, "kind": "shapes", "look": "AAAA", "features": [1]}},
    ],
)
def test_an_odd_record_is_still_listed(tmp_path, fields):
    night = Night(tmp_path / "out")
    night.see()
    path = night.see().folder / "incident.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"issue": "abc"} | fields))
    listing = list_issues(Store(tmp_path / "out"))
    assert (sum(len(issue.incidents) for issue in listing.issues), listing.problems) == (2, [])
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
