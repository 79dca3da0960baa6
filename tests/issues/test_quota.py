from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from glitchwatch.cli.quota import parse_quota
from glitchwatch.issues import Attempt, Ticket, quota, record_attempt, record_ticket, set_status
from glitchwatch.issues.quota import Quota
from glitchwatch.issues.signature import signature_of
from glitchwatch.runs.events import Notice
from glitchwatch.store import NO_QUOTA
from glitchwatch.store.folders import Store, size_bytes
from glitchwatch.store.notes import add_note
from glitchwatch.store.record import IncidentRecord
from tests.issues.runs import BLACK, CYAN, Night, glitch, issues_in, only_issue, regression
from tests.pipeline.scene import picture

CLIP_BYTES = 200_000


def fill(out, count, incident=None):
    night = Night(out, quota_bytes=NO_QUOTA)
    return [night.see(incident, CLIP_BYTES, score=0.9 - n / 100) for n in range(count)]


def clips(saved):
    return [(each.folder / "clip.mp4").exists() for each in saved]


def test_the_worst_clips_of_the_most_repeated_issue_go_first(tmp_path):
    many, few, one = (
        fill(tmp_path, 5),
        fill(tmp_path, 2, glitch(CYAN)),
        fill(tmp_path, 1, glitch(BLACK)),
    )
    pruning = Quota(Store(tmp_path, 7 * CLIP_BYTES)).keep()
    assert (clips(many), clips(few + one)) == ([True, True, False, False, False], [True] * 3)
    assert pruning.used_bytes == sum(size_bytes(each.folder) for each in many + few + one)
    last = issues_in(tmp_path)[0].incidents[-1]
    assert (last.record.pruned, last.record.clip_offset_s) == (["clip.mp4"], None)
    assert (last.folder / "frame.png").exists()


def test_a_dismissed_issues_clips_go_before_others(tmp_path):
    dismissed = fill(tmp_path, 2, glitch(CYAN))
    set_status(Store(tmp_path), only_issue(tmp_path), "dismissed")
    many = fill(tmp_path, 3)
    Quota(Store(tmp_path, 5 * CLIP_BYTES)).keep()
    assert clips(dismissed + many) == [True, False, True, True, True]


def test_intended_repeats_lose_their_clips_in_any_level_and_before_a_bug_does(tmp_path):
    example = signature_of(glitch(CYAN)).model_copy(update={"length_s": 2})
    night = Night(tmp_path, quota_bytes=NO_QUOTA, intended=[example])
    night.run.announce = lambda *_: True  # which makes the folder for its clip
    for level in "docks", "yard", "caves":
        night.see(glitch(CYAN, level=level), CLIP_BYTES)
    intended, bug = only_issue(tmp_path).incidents, fill(tmp_path, 2)
    Quota(Store(tmp_path, 4 * CLIP_BYTES)).keep()
    assert (sum(clips(intended)), clips(bug)) == (1, [True, True])


WHERE = {"tracker": "jira", "project": "QA"}
PROTECTIONS = [
    lambda store, issue: set_status(store, issue, "confirmed"),
    lambda store, issue: set_status(store, set_status(store, issue, "confirmed"), "resolved"),
    lambda store, issue: record_ticket(store, issue, Ticket(**WHERE, key="QA-1", url="")),
    lambda store, issue: record_attempt(store, issue, Attempt(**WHERE)),
    lambda store, issue: add_note(store, None, "Seen it", print),
    lambda store, issue: (store.out / "issues" / f"{issue.id}.json").write_text("{"),
    lambda store, issue: (issue.best.folder / "clip.mp4").unlink(),
]


@pytest.mark.parametrize("protect", PROTECTIONS)
@pytest.mark.parametrize("meanwhile", [False, True])
def test_evidence_that_is_needed_stays(tmp_path, monkeypatch, protect, meanwhile):
    saved, store = fill(tmp_path, 2), Store(tmp_path, 1)
    stale = quota.list_issues(store)
    protect(store, only_issue(tmp_path))
    if meanwhile:
        monkeypatch.setattr(quota, "list_issues", lambda _: stale)
    Quota(store).keep()
    assert clips(saved)[1]


def test_a_quota_that_cannot_be_met_is_said_once_and_counts_stay_true(tmp_path):
    night = Night(tmp_path, quota_bytes=1000)
    saved = [night.see(clip_bytes=CLIP_BYTES) for _ in range(4)]
    assert clips(saved) == [True, False, False, False]
    assert sorted(path.name for path in saved[1].folder.iterdir()) == [
        "incident.json",
        "marked.jpg",
        "report.md",
    ]
    assert [notice.problem for notice in night.told(Notice)] == [True]
    assert len(only_issue(tmp_path).incidents) == night.finish().incidents == 4


def test_a_regression_keeps_its_baseline_and_the_best_its_frame_too(tmp_path):
    best, repeat = fill(tmp_path, 2, regression())
    Quota(Store(tmp_path, 1)).keep()
    kept = {"incident.json", "report.md", "marked.jpg", "baseline.jpg"}
    assert {path.name for path in repeat.folder.iterdir()} == kept
    assert {path.name for path in best.folder.iterdir()} == kept | {"frame.png", "clip.mp4"}
    report = (repeat.folder / "report.md").read_text()
    assert report.startswith("# Change from the baseline in `Quest`")
    assert "![The baseline](baseline.jpg)" in report and "frame.png" not in report


def test_two_runs_keep_one_quota(tmp_path):
    def work(_):
        night = Night(tmp_path, quota_bytes=4 * CLIP_BYTES)
        return [night.see(clip_bytes=CLIP_BYTES) for _ in range(5)], night.told(Notice)

    with ThreadPoolExecutor(2) as pool:
        (first, _), (second, _) = pool.map(work, range(2))
    assert 1 <= sum(clips(first + second)) <= 3


def test_an_incident_under_the_quota_measures_only_its_own_folder(tmp_path, monkeypatch):
    night, measured = Night(tmp_path), []
    night.see()
    monkeypatch.setattr(quota, "size_bytes", lambda folder: measured.append(folder) or 1)
    assert [night.see().folder for _ in range(3)] == measured


def test_sizes_are_read_as_people_write_them():
    assert [parse_quota(x) for x in ("1.5GB", "500 m", "OFF")] == [15 * 10**8, 5 * 10**8, NO_QUOTA]
    for text in "20", "0GB", "-1GB", "lots":
        with pytest.raises(Exception, match="is not a size"):
            parse_quota(text)


@pytest.mark.parametrize("fault", [SystemExit, PermissionError])
def test_a_record_never_promises_a_clip_that_is_gone(tmp_path, monkeypatch, fault):
    """SystemExit stands for a kill just after the removal; Windows refuses a clip that plays."""
    (_, surplus), unlink, seen = fill(tmp_path, 2), Path.unlink, []

    def pruned():
        return IncidentRecord.read(surplus.folder / "incident.json").pruned

    def remove(path, **options):
        if path.name != "clip.mp4":
            return unlink(path, **options)
        if fault is SystemExit:
            unlink(path)
        seen.append(pruned())
        raise fault

    monkeypatch.setattr(Path, "unlink", remove)
    with suppress(SystemExit):
        Quota(Store(tmp_path, 1)).keep()
    assert seen == [["clip.mp4"]]
    assert ("clip.mp4" in pruned()) == (fault is SystemExit)


def test_only_a_true_repeat_is_surplus(tmp_path):
    night, elsewhere = Night(tmp_path, quota_bytes=1000), picture() // 3
    scenes = None, elsewhere, None, elsewhere
    saved = [night.see(glitch(kind="hitch", scene=s), clip_bytes=CLIP_BYTES) for s in scenes]
    assert len(only_issue(tmp_path).incidents) == 4
    assert clips(saved) == [True, True, False, False]
